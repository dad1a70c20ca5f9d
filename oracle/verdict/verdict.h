#pragma once

#include <algorithm>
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

// The kinds of difference between two runs. The most severe comes first; compare them with `is_more_severe`.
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
inline bool is_more_severe(Kind a, Kind b) { return a < b; }

// One of a target's two runs. Static is the compiled run.
enum class Side : std::uint8_t { Neither, Eager, Static };
std::string_view to_string(Side side);

// How the reference engine disagrees with the target's eager run. It says nothing about the compiler.
enum class ReferenceMismatch : std::uint8_t {
  None,
  EagerRaises,
  EagerAccepts,
  EagerDies,
  Shape,
  DType,
  Value,
  Alias
};
std::string_view to_string(ReferenceMismatch mismatch);

// One thing that is wrong with a case. The reducer preserves one difference while it shrinks the case.
struct Difference {
  Kind kind = Kind::Value;
  std::optional<Observed> tensor;  // The tensor that differs, if any.
  std::optional<Observed> other;   // For Alias: the tensor that shares memory with `tensor` in only one run.
  // The run that raised, crashed or hung, or in which the two tensors share memory.
  Side side = Side::Neither;
  // The gist of the error, a description of the tensor's autograd state in the compiled run, or what is wrong
  // with its random draws.
  std::string error;
  // If set, the difference is this reference mismatch, and `kind` and `side` are unused.
  ReferenceMismatch mismatch = ReferenceMismatch::None;
  bool is_stale = false;  // See Judgement.

  // Whether it is one of Execution::wrong_draws.
  bool is_about_draws() const {
    return tensor && !error.empty() && (kind != Kind::Gradient || tensor->is_gradient());
  }

  ObservedPair alias() const { return {other.value(), tensor.value()}; }

  // Whether the two are equal, ignoring which tensors they are in.
  bool is_like(const Difference& that) const {
    return mismatch == that.mismatch && kind == that.kind && side == that.side && error == that.error &&
           is_stale == that.is_stale;
  }
};

struct Judgement {
  Verdict verdict = Verdict::Agree;
  std::vector<Kind> kinds;  // The most severe first.
  // The differences in tensors, if both runs returned. See `differences_of`.
  std::vector<Difference> differences;
  Side side = Side::Neither;  // The run that raised, crashed or hung.
  // Eager mode's backward raises because a saved tensor was modified, and the compiled backward returns
  // gradients that don't belong to the forward pass.
  bool is_stale = false;
  std::string rule;  // Why it is undefined, refused, unsupported or an error.
  ReferenceMismatch mismatch = ReferenceMismatch::None;
  std::string mismatch_description;  // One line, or empty if there is no mismatch.
  // The tensor that the mismatch is in, if both the engine and eager mode returned.
  std::optional<Observed> mismatch_tensor;
  Reference reference;
  Execution execution;
  // If the last call agrees but a warm-up call diverges, this is the number of that call, counted from 1, and
  // all other fields describe that call. Otherwise it is 0.
  int warmup = 0;
  // If the runs agree: the largest error, as a fraction of a tensor's norm, that would have been accepted as
  // rounding.
  double unseen_error = 0;

  // Whether the runs agree, or differ only where the baseline is wrong too.
  bool is_clean() const { return verdict == Verdict::Agree || verdict == Verdict::Inherited; }
  bool compared() const { return is_clean() || verdict == Verdict::Diverge; }

  bool has(Kind kind) const { return std::ranges::count(kinds, kind) > 0; }
  bool has(Kind kind, Observed tensor) const {
    return std::ranges::any_of(
        differences, [&](const Difference& found) { return found.kind == kind && found.tensor == tensor; });
  }
};

struct JudgeOptions {
  RunOptions run;
  bool strides = false;  // Compare the outputs' strides, even if the case and its record don't ask for that.
  bool reach = false;  // Set Execution::reached, by also compiling on the baseline. It needs run.every_stage.
};

// Evaluates a verified case on the engine, runs it on the target unless it is undefined, and compares the
// target's two runs. With run.eager_only nothing is compiled: a case that runs gets the verdict `agree`, and
// only its reference mismatch is of interest.
Judgement judge(const Case& program, Target& target, const JudgeOptions& options = {});

// The same, for a caller that has the engine's result already.
Judgement judge(const Case& program, Reference reference, Target& target, const JudgeOptions& options = {});

// The same, for a caller that has run the case already. It doesn't consult the baseline.
Judgement judge_execution(const Case& program, Reference reference, Execution execution,
                          const TargetInfo& target, const JudgeOptions& options = {});

// If the judgement is about a warm-up call, makes that call the case's last one.
void truncate_to_judged_call(Case& program, Judgement& judgement);

// Replaces the verdict `diverge` with another one, and clears the differences.
void withdraw(Judgement& judgement, Verdict verdict, std::string_view rule);

// A timeout counts only if the case also exceeds this multiple of the time limit.
inline constexpr int kConfirmationTimeoutFactor = 10;

// Judges a case that diverged once more, in a fresh worker with the compiler's graph caches off. A timeout is
// retried with ten times the limit. Only a case that diverges again is a finding.
Judgement confirm(const Case& program, const Judgement& first, Target& target, JudgeOptions options = {});

// The kinds as a case file and the reports spell them.
std::vector<std::string> kind_names(const Judgement& judgement);

}  // namespace conform
