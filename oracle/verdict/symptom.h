#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "oracle/verdict/verdict.h"

namespace conform {

// How the two runs differ. The most harmful symptom comes first; compare them with `is_more_harmful`.
enum class Symptom : std::uint8_t {
  Stale,     // Eager mode's backward rejects a modified saved tensor, but the compiled one uses it.
  Wrong,     // An output has other values, another shape or another dtype.
  Mutated,   // An input has other contents after the call.
  Gradient,  // A leaf gets another gradient.
  Shared,    // Two tensors share memory only in the compiled run.
  Unshared,  // Two tensors share memory only in the eager run.
  Autograd,  // A tensor requires a gradient, or may be written in place, in only one run.
  Stride,
  Crash,
  Timeout,
  Accepted,  // Eager mode raises, and the compiled function returns.
  Raises,    // The compiled function raises, and eager mode returns.
};
std::string_view to_string(Symptom symptom);
Symptom symptom_of(const Difference& difference);

// The harm is a coarser class than the symptom. This returns its name in JSON: "wrong result", "wrong
// sharing", "wrong autograd state", "wrong strides", "crash", "hang", "illegal accepted", or "loud rejection"
// for a compile error.
std::string_view harm_of(Symptom symptom);

// The least harmful of the symptoms that have the same harm as this one.
Symptom mildest_with_same_harm(Symptom symptom);

// The harms as --fail-on spells them, the worst first: "wrong-result" and so on.
std::vector<std::string> harm_words();

// Parses a harm in either spelling, or "any", and returns its mildest symptom. Throws CaseError.
Symptom parse_harm(std::string word);

inline bool is_more_harmful(Symptom a, Symptom b) { return a < b; }
inline bool is_at_least_as_harmful(Symptom a, Symptom b) { return !is_more_harmful(b, a); }

inline bool is_wrong_result(Symptom symptom) {
  return symptom == Symptom::Stale || symptom == Symptom::Wrong || symptom == Symptom::Mutated ||
         symptom == Symptom::Gradient;
}

inline bool is_wrong_sharing(Symptom symptom) {
  return symptom == Symptom::Shared || symptom == Symptom::Unshared;
}

// Whether both runs return, so that no error tells the user of the difference.
inline bool is_silent(Symptom symptom) {
  return symptom == Symptom::Wrong || symptom == Symptom::Mutated || symptom == Symptom::Gradient ||
         is_wrong_sharing(symptom) || symptom == Symptom::Autograd || symptom == Symptom::Stride;
}

// All the differences of a divergence, the most severe kind first. It is empty for any other verdict. If the
// forward pass is already wrong, differences in gradients are left out, because they are a consequence.
std::vector<Difference> differences_of(const Judgement& judgement);

// The judgement's reference mismatch, as a difference that the reducer can keep.
Difference mismatch_of(const Judgement& judgement);

// The error of the run that raised or crashed, without the errors that wrap it. `framework_error` is its
// gist.
std::string_view innermost_error(const Judgement& judgement);
std::string framework_error(const Judgement& judgement);

// The gist of an error is its first words, without the parts that change as a case is reduced: numbers,
// shapes, dtypes, quoted, private and one-letter names, and the names of in-place ops.
std::string error_gist(std::string_view error);

// The gist of the engine's reason for finding a case illegal.
std::string gist_of_rejection(const Reference& reference);

}  // namespace conform
