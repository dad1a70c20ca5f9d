#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "oracle/verdict/verdict.h"

namespace conform {

// How the two runs differ, the most harmful first.
enum class Symptom : std::uint8_t {
  Stale,     // Eager's backward rejects a saved tensor that has changed, and the compiled one uses it.
  Wrong,     // An output has other values, another shape or another dtype.
  Mutated,   // An input is left in another state.
  Gradient,  // A leaf gets another gradient.
  Shared,    // Tensors share memory only when compiled,
  Unshared,  // or only in eager mode.
  Autograd,  // A tensor needs a gradient, or may be written, on one side only.
  Stride,
  Crash,
  Timeout,
  Accepted,  // Eager mode raises, and the compiled function returns.
  Raises,    // The reverse.
};
std::string_view to_string(Symptom symptom);
Symptom symptom_of(const Difference& difference);

// "wrong result", "wrong sharing", "wrong autograd state", "wrong strides", "crash", "hang", "illegal
// accepted" or "loud rejection"
std::string_view harm_of(Symptom symptom);

// Symptoms of one harm are neighbours. This gives the last of them.
Symptom mildest_of_its_harm(Symptom symptom);

// The harms as a flag spells them, the worst first: "wrong-result" and so on.
std::vector<std::string> harm_words();

// The mildest symptom of a harm in either spelling, or of "any". Throws CaseError.
Symptom parse_harm(std::string word);

inline bool is_wrong_result(Symptom symptom) { return symptom <= Symptom::Gradient; }

// Both runs returned.
inline bool is_silent(Symptom symptom) { return symptom > Symptom::Stale && symptom < Symptom::Crash; }

// All those of a divergence, the weightiest first. Empty for any other verdict. What autograd makes of
// a forward pass that has gone wrong is left out, as a consequence.
std::vector<Difference> differences_of(const Judgement& judgement);

// A judgement's reference gap.
Difference gap_of(const Judgement& judgement);

// The error of the side that raised or crashed, without the errors that wrap it; and the gist of that.
std::string_view innermost_error(const Judgement& judgement);
std::string framework_error(const Judgement& judgement);

// An error's first words, without what changes as a case shrinks: numbers, shapes, dtypes, names that are
// quoted, private or of one letter, and those of in-place ops.
std::string error_gist(std::string_view error);

// The gist of why the engine finds a case illegal.
std::string gist_of_rejection(const Reference& reference);

}  // namespace conform
