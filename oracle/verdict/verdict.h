#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/eager/reference.h"
#include "engine/targets/target.h"

namespace conform {

enum class Verdict : std::uint8_t { Agree, Diverge, Refused, Undefined, Unsupported, Error, Inherited };
std::string_view to_string(Verdict verdict);

// In order of weight.
enum class Kind : std::uint8_t {
  Crash,
  Timeout,
  Legality,
  Shape,
  DType,
  Value,
  Mutation,
  Gradient,
  Alias,
  Stride
};
std::string_view to_string(Kind kind);

enum class Side : std::uint8_t { Neither, Eager, Static };
std::string_view to_string(Side side);

// How the engine and the target's eager run disagree.
enum class Gap : std::uint8_t { None, EagerRaises, EagerAccepts, EagerDies, Shape, DType, Value, Alias };
std::string_view to_string(Gap gap);

// One thing that is wrong with a case, and so what the reducer keeps.
struct Difference {
  Kind kind = Kind::Value;
  std::optional<Observed> tensor;  // The one that differs, if any.
  std::optional<Observed> other;   // Alias: the one that it shares memory with on one side only.
  Side side = Side::Neither;       // The one that raised, crashed or hung, or in which those share memory.
  std::string error;      // The gist of the error; or what autograd makes of the tensor when compiled.
  Gap gap = Gap::None;    // If set, it is that reference gap, and `kind` and `side` mean nothing.
  bool is_stale = false;  // See Judgement.

  ObservedPair alias() const { return {other.value(), tensor.value()}; }

  // Equal but for the tensors.
  bool is_like(const Difference& that) const {
    return gap == that.gap && kind == that.kind && side == that.side && error == that.error &&
           is_stale == that.is_stale;
  }
};

struct Judgement {
  Verdict verdict = Verdict::Agree;
  std::vector<Kind> kinds;              // Sorted.
  std::vector<Difference> differences;  // Those in tensors, if both sides returned. See `differences_of`.
  Side side = Side::Neither;            // Which one raised, crashed or hung.
  // Eager's backward raises, and the compiled one gives gradients that are not those of the forward pass.
  bool is_stale = false;
  std::string rule;  // Why it is undefined, refused, unsupported or an error.
  Gap gap = Gap::None;
  std::string reference_gap;           // The gap in one line, or empty.
  std::optional<Observed> gap_tensor;  // The tensor that the gap is in, if both returned.
  Reference reference;
  Execution execution;
  // If the last call agrees and an earlier one doesn't: that one, from 1. All the rest is then of that call.
  int warmup = 0;
  // If it agrees: the largest error, as a fraction of a tensor's norm, that would have passed as rounding.
  double unseen_error = 0;

  // It agrees, or differs only where the baseline goes wrong too.
  bool is_clean() const { return verdict == Verdict::Agree || verdict == Verdict::Inherited; }
  bool compared() const { return is_clean() || verdict == Verdict::Diverge; }
};

struct JudgeOptions {
  RunOptions run;
  bool strides = false;  // Compare the outputs' strides, even if the case and its record don't ask for that.
};

// Evaluates a verified case on the engine, runs it on the target unless it is undefined, and compares the
// target's two runs. With run.eager_only there is nothing to diverge from: a case that ran agrees, and only
// its reference gap says more.
Judgement judge(const Case& program, Target& target, const JudgeOptions& options = {});

// The same, for a caller that has the engine's result already.
Judgement judge(const Case& program, Reference reference, Target& target, const JudgeOptions& options = {});

// The same, for a caller that has run the case already. It asks no baseline.
Judgement judge_execution(const Case& program, Reference reference, Execution execution,
                          const TargetInfo& target, const JudgeOptions& options = {});

// Ends the case with the call that its judgement is of.
void cut_to_judged_call(Case& program, Judgement& judgement);

// Gives a divergence another verdict.
void withdraw(Judgement& judgement, Verdict verdict, std::string_view rule);

// A timeout counts only if it lasts this many times the limit.
inline constexpr int kConfirmingPatience = 10;

// Judges a case that diverged once more, in a fresh worker with the compiler's graph caches off, and a
// timeout at ten times the limit. Only a case that diverges again is a finding.
Judgement confirm(const Case& program, const Judgement& first, Target& target, JudgeOptions options = {});

// The kinds as a case file and the reports spell them.
std::vector<std::string> kind_names(const Judgement& judgement);

}  // namespace conform
