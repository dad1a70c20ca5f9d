#pragma once

#include <map>
#include <mutex>
#include <string>

#include "engine/eager/analysis.h"
#include "fuzz/generator/choices.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// Learns which ops, dtypes and combinations of the two a compiler doesn't support, from the legal programs
// that it fails to compile. It is thread-safe.
class UnsupportedOps {
 public:
  explicit UnsupportedOps(const TargetInfo& target);

  void learn(const Case& program, const Judgement& judgement);

  // Draws the scope for one program. The more often an op or dtype has failed, the more likely it is to be
  // left out. Returns nothing if none is left out.
  std::optional<Scope> draw_scope(Choices& choices) const;

  bool fails_often() const;  // Whether many of the recent programs failed to compile.

 private:
  struct Tally {
    double failed = 0;  // The sum of its shares of the blame for failed programs.
    int compiled = 0;

    // An estimate of how often a program fails because of it.
    double suspicion() const;
    bool is_left_out(Choices& choices) const;
  };

  // A statement's op, and the dtype of its first tensor operand.
  using Kernel = std::pair<std::string, DType>;
  struct Use {
    std::string op;
    std::optional<Kernel> kernel;
    bool is_unmodelled = false;
    auto operator<=>(const Use&) const = default;
  };

  static std::vector<Use> uses_in(const Analysis& analysis);  // One for each statement.
  double suspicion_of(const Use& use);
  void blame(const Use& use, double share);

  Dialect dialect_;
  Scope scope_;
  mutable std::mutex mutex_;
  double recent_failures_ = 0;  // A moving average of the fraction of programs that fail.
  std::map<std::string, Tally> ops_;
  std::map<DType, Tally> dtypes_;
  std::map<Kernel, Tally> kernels_;
};

}  // namespace conform
