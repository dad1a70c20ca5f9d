#include "oracle/verdict/symptom.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "engine/support/error.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

constexpr int kGistWords = 14;

// The mildest symptom of each harm.
constexpr std::array kMildestOfEachHarm = {Symptom::Gradient, Symptom::Unshared, Symptom::Autograd,
                                           Symptom::Stride,   Symptom::Crash,    Symptom::Timeout,
                                           Symptom::Accepted, Symptom::Raises};

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool is_incidental(std::string_view word) {
  // Dtypes as C++ kernels spell them, and the endings of ordinals.
  constexpr auto kTypes =
      std::to_array<std::string_view>({"bool", "byte", "char", "short", "int", "long", "half", "float",
                                       "double", "complex", "complexfloat", "th"});
  // In-place ops share their implementation, so two errors that differ only in the op's name are the same
  // error. A single letter is often the program's own name for a tensor.
  return word.size() == 1 || word.ends_with('_') || word.starts_with('_') ||
         word.find_first_of("0123456789") != std::string_view::npos ||
         std::ranges::find(kTypes, word) != kTypes.end();
}

// Returns the position after the bracketed or quoted text that opens at `at`, or `at + 1` if none opens
// there.
std::size_t skip_detail(std::string_view text, std::size_t at) {
  const bool apostrophe = at > 0 && is_word_letter(text[at - 1]);
  const bool quotes = (text[at] == '\'' || text[at] == '"') && !apostrophe;
  if (!quotes && text[at] != '[') return at + 1;
  const std::size_t end = text.find(quotes ? text[at] : ']', at + 1);
  return end == std::string_view::npos ? at + 1 : end + 1;
}

// Prefers the engine's error, because the engine words a precondition the same way for every op and the
// frameworks don't.
std::string why_illegal(const Judgement& judgement) {
  const bool engine_rejects = judgement.reference.status == Reference::Status::Illegal;
  return engine_rejects ? gist_of_rejection(judgement.reference)
                        : error_gist(judgement.execution.eager.error);
}

Side sharing_side(const Judgement& judgement, const Difference& difference) {
  return std::ranges::binary_search(judgement.execution.eager.aliases, difference.alias()) ? Side::Eager
                                                                                           : Side::Static;
}

// Describes the tensor's autograd state in the compiled run. Except for a lost gradient, a wrong state comes
// from how the compiler returns results and not from the ops. So every text but "is detached" has at least
// three words, which makes `have_same_error` treat it as identifying a cause.
std::string autograd_change(const Judgement& judgement, Observed tensor) {
  const Autograd compiled = judgement.execution.compiled.autograd_of(tensor);
  if (judgement.execution.eager.autograd_of(tensor) == Autograd::NoGradient) return "needs a gradient";
  if (compiled == Autograd::NoGradient) return "is detached";
  return compiled == Autograd::Writable ? "may be written" : "may not be written";
}

}  // namespace

std::string_view to_string(Symptom symptom) {
  constexpr std::array kNames = {"stale",    "wrong",  "mutated", "gradient", "shared",   "unshared",
                                 "autograd", "stride", "crash",   "timeout",  "accepted", "raises"};
  return kNames[static_cast<std::size_t>(symptom)];
}

std::string_view harm_of(Symptom symptom) {
  if (is_wrong_result(symptom)) return "wrong result";
  if (is_wrong_sharing(symptom)) return "wrong sharing";
  switch (symptom) {
    case Symptom::Autograd:
      return "wrong autograd state";
    case Symptom::Stride:
      return "wrong strides";
    case Symptom::Crash:
      return "crash";
    case Symptom::Timeout:
      return "hang";
    case Symptom::Accepted:
      return "illegal accepted";
    default:
      return "loud rejection";
  }
}

Symptom mildest_with_same_harm(Symptom symptom) {
  return *std::ranges::find(kMildestOfEachHarm, harm_of(symptom), harm_of);
}

std::vector<std::string> harm_words() {
  std::vector<std::string> words;
  for (const Symptom symptom : kMildestOfEachHarm)
    std::ranges::replace(words.emplace_back(harm_of(symptom)), ' ', '-');
  return words;
}

Symptom parse_harm(std::string word) {
  if (word == "any") return Symptom::Raises;
  std::ranges::replace(word, ' ', '-');
  std::vector<std::string> words = harm_words();
  if (const auto found = std::ranges::find(words, word); found != words.end())
    return kMildestOfEachHarm[found - words.begin()];
  words.emplace_back("any");
  throw CaseError(unknown("harm", word, words));
}

Symptom symptom_of(const Difference& difference) {
  const bool in_eager = difference.side == Side::Eager;
  switch (difference.kind) {
    case Kind::Crash:
      return Symptom::Crash;
    case Kind::Timeout:
      return Symptom::Timeout;
    case Kind::Legality:
      return difference.is_stale ? Symptom::Stale : in_eager ? Symptom::Accepted : Symptom::Raises;
    case Kind::Gradient:
      return difference.tensor && difference.tensor->is_gradient() ? Symptom::Gradient : Symptom::Autograd;
    case Kind::Mutation:
      return Symptom::Mutated;
    case Kind::Alias:
      return in_eager ? Symptom::Unshared : Symptom::Shared;
    case Kind::Stride:
      return Symptom::Stride;
    default:
      return Symptom::Wrong;
  }
}

std::vector<Difference> differences_of(const Judgement& judgement) {
  if (judgement.verdict != Verdict::Diverge) return {};
  if (judgement.differences.empty()) {
    Difference whole{.kind = judgement.kinds.front(), .side = judgement.side, .is_stale = judgement.is_stale};
    if (whole.kind == Kind::Legality && whole.side == Side::Eager) {
      whole.error = why_illegal(judgement);
    } else if (whole.kind != Kind::Timeout) {
      whole.error = framework_error(judgement);
    }
    return {whole};
  }
  std::vector<Difference> differences = judgement.differences;
  for (Difference& difference : differences) {
    if (difference.kind == Kind::Alias) difference.side = sharing_side(judgement, difference);
    if (difference.tensor && symptom_of(difference) == Symptom::Autograd)
      difference.error = autograd_change(judgement, *difference.tensor);
  }
  // If a leaf is detached only in eager mode, its missing gradient is just a consequence of that.
  std::erase_if(differences, [&](const Difference& difference) {
    if (!difference.tensor || !difference.tensor->is_gradient()) return false;
    const Observed leaf =
        from_position(difference.tensor->index, static_cast<int>(judgement.execution.eager.inputs.size()));
    return judgement.execution.eager.autograd_of(leaf) == Autograd::NoGradient &&
           std::ranges::any_of(judgement.differences, [&](const Difference& other) {
             return other.kind == Kind::Gradient && other.tensor == leaf;
           });
  });
  const Symptom worst = symptom_of(std::ranges::min(differences, is_more_harmful, symptom_of));
  std::erase_if(differences, [&](const Difference& difference) {
    return difference.kind == Kind::Gradient && is_more_harmful(worst, symptom_of(difference));
  });
  std::ranges::stable_sort(differences, is_more_severe, &Difference::kind);
  return differences;
}

Difference mismatch_of(const Judgement& judgement) {
  Difference mismatch{.tensor = judgement.mismatch_tensor, .mismatch = judgement.mismatch};
  if (judgement.mismatch == ReferenceMismatch::EagerAccepts) mismatch.error = why_illegal(judgement);
  if (judgement.mismatch == ReferenceMismatch::EagerRaises)
    mismatch.error = error_gist(judgement.execution.eager.error);
  return mismatch;
}

// Compilers wrap an error in other errors, whose text is the same for every bug: "... got
// ValueError('cause')".
std::string_view innermost_error(const Judgement& judgement) {
  const Execution& execution = judgement.execution;
  const std::string_view error = (judgement.side == Side::Eager ? execution.eager : execution.compiled).error;
  for (std::size_t at = error.rfind("Error"); at != std::string_view::npos && at > 0;
       at = error.rfind("Error", at - 1)) {
    const std::string_view rest = error.substr(at + std::string_view("Error").size());
    if (!rest.starts_with(": ") && !rest.starts_with("('") && !rest.starts_with("(\"")) {
      // Dynamo may quote an error that was raised without a message. Then only its class name identifies it.
      const std::size_t name = error.rfind(' ', at) + 1;
      if (error.substr(0, name).ends_with(" got ") && rest.starts_with('(')) return error.substr(name);
      continue;
    }
    const std::string_view inner = rest.substr(2, rest.find("\\n") - 2);
    if (!error_gist(inner).empty()) return inner;
  }
  return error;
}

std::string framework_error(const Judgement& judgement) { return error_gist(innermost_error(judgement)); }

std::string gist_of_rejection(const Reference& reference) {
  std::string_view error = reference.observation.error;
  for (int field = 0; field < 2; ++field) {  // Skips the location, then the op's name.
    if (const std::size_t end = error.find(": "); end != std::string_view::npos) error.remove_prefix(end + 2);
  }
  return error_gist(error);
}

std::string error_gist(std::string_view error) {
  std::string gist;
  int words = 0;
  for (std::size_t at = 0; at < error.size() && words < kGistWords;) {
    if (!is_word_letter(error[at])) {
      at = skip_detail(error, at);
      continue;
    }
    std::string word;
    for (; at < error.size() && is_word_letter(error[at]); ++at) {
      word += static_cast<char>(std::tolower(static_cast<unsigned char>(error[at])));
    }
    if (is_incidental(word)) continue;
    gist += words++ == 0 ? word : " " + word;
  }
  return gist;
}

}  // namespace conform
