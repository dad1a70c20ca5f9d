#pragma once

#include <map>
#include <string>

#include "oracle/verdict/verdict.h"

namespace conform {

// Learns which ops and dtypes a compiler doesn't support, from the legal programs that it fails to compile.
class Support {
 public:
  explicit Support(const TargetInfo& target) : dialect_(target.dialect), scope_(target.scope) {}

  void learn(const Case& program, const Judgement& judgement);

  // The target's scope without those. Nothing if there are none.
  std::optional<Scope> supported() const;

 private:
  struct Tally {
    double failed = 0;  // Its share of the blame for each failure.
    int compiled = 0;

    double suspicion() const;
    bool is_unsupported() const;
  };

  Dialect dialect_;
  Scope scope_;
  std::map<std::string, Tally> ops_;
  std::map<DType, Tally> dtypes_;
};

}  // namespace conform
