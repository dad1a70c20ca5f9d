#pragma once

#include <map>
#include <mutex>
#include <string>

#include "fuzz/generator/choices.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// Learns which ops and dtypes a compiler doesn't support, from the legal programs that it fails to compile.
// Any thread may use it.
class Support {
 public:
  explicit Support(const TargetInfo& target) : dialect_(target.dialect), scope_(target.scope) {}

  void learn(const Case& program, const Judgement& judgement);

  // The target's scope for one program: the more often something fails, the likelier it is left out. Nothing
  // if none is.
  std::optional<Scope> draw_scope(Choices& choices) const;

  bool fails_often() const;  // Of late.

 private:
  struct Tally {
    double failed = 0;  // Its share of the blame for each failure.
    int compiled = 0;

    double suspicion() const;
    bool is_left_out(Choices& choices) const;
  };

  Dialect dialect_;
  Scope scope_;
  mutable std::mutex mutex_;
  double recent_failures_ = 0;  // A share of the programs.
  std::map<std::string, Tally> ops_;
  std::map<DType, Tally> dtypes_;
};

}  // namespace conform
