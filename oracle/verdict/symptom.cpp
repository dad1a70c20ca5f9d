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
constexpr std::array kHarmfulFirst = {Symptom::Gradient, Symptom::Unshared, Symptom::Autograd,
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
  // In-place ops share their machinery, so an error that differs only in naming another is the same error.
  // A single letter is often the program's own name for a tensor.
  return word.size() == 1 || word.ends_with('_') || word.starts_with('_') ||
         word.find_first_of("0123456789") != std::string_view::npos ||
         std::ranges::find(kTypes, word) != kTypes.end();
}

// The place after the bracket or quotation that opens at `at`, or else after that one letter.
std::size_t skip_detail(std::string_view text, std::size_t at) {
  const bool apostrophe = at > 0 && is_word_letter(text[at - 1]);
  const bool quotes = (text[at] == '\'' || text[at] == '"') && !apostrophe;
  if (!quotes && text[at] != '[') return at + 1;
  const std::size_t end = text.find(quotes ? text[at] : ']', at + 1);
  return end == std::string_view::npos ? at + 1 : end + 1;
}

// The engine words one precondition alike for every op, which the frameworks don't.
std::string why_illegal(const Judgement& judgement) {
  const bool foreseen = judgement.reference.status == Reference::Status::Illegal;
  return foreseen ? gist_of_rejection(judgement.reference) : error_gist(judgement.execution.eager.error);
}

Side sharing_side(const Judgement& judgement, const Difference& difference) {
  return std::ranges::binary_search(judgement.execution.eager.aliases, difference.alias()) ? Side::Eager
                                                                                           : Side::Static;
}

// What holds of the tensor only when compiled. But for a lost gradient, this comes of how the compiler hands
// results back, and not of the ops. So the other texts have words enough to name a cause: see
// `have_one_error`.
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
  constexpr std::array kHarms = {"wrong sharing", "wrong sharing", "wrong autograd state", "wrong strides",
                                 "crash",         "hang",          "illegal accepted",     "loud rejection"};
  return kHarms[static_cast<std::size_t>(symptom) - static_cast<std::size_t>(Symptom::Shared)];
}

Symptom mildest_of_its_harm(Symptom symptom) { return *std::ranges::lower_bound(kHarmfulFirst, symptom); }

std::vector<std::string> harm_words() {
  std::vector<std::string> words;
  for (const Symptom symptom : kHarmfulFirst)
    std::ranges::replace(words.emplace_back(harm_of(symptom)), ' ', '-');
  return words;
}

Symptom parse_harm(std::string word) {
  if (word == "any") return Symptom::Raises;
  std::ranges::replace(word, ' ', '-');
  std::vector<std::string> words = harm_words();
  if (const auto found = std::ranges::find(words, word); found != words.end())
    return kHarmfulFirst[found - words.begin()];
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
  // A leaf that eager mode has detached gets no gradient there, as a consequence.
  std::erase_if(differences, [&](const Difference& difference) {
    if (!difference.tensor || !difference.tensor->is_gradient()) return false;
    const Observed leaf = Observed::input(difference.tensor->index);
    return judgement.execution.eager.autograd_of(leaf) == Autograd::NoGradient &&
           std::ranges::any_of(judgement.differences, [&](const Difference& other) {
             return other.kind == Kind::Gradient && other.tensor == leaf;
           });
  });
  const Symptom worst = symptom_of(std::ranges::min(differences, {}, symptom_of));
  std::erase_if(differences, [&](const Difference& difference) {
    return difference.kind == Kind::Gradient && worst < symptom_of(difference);
  });
  std::ranges::stable_sort(differences, {}, &Difference::kind);
  return differences;
}

Difference gap_of(const Judgement& judgement) {
  Difference gap{.tensor = judgement.gap_tensor, .gap = judgement.gap};
  if (judgement.gap == Gap::EagerAccepts) gap.error = why_illegal(judgement);
  if (judgement.gap == Gap::EagerRaises) gap.error = error_gist(judgement.execution.eager.error);
  return gap;
}

// Compilers wrap an error in others, whose words are the same for every bug: "... got ValueError('cause')".
std::string_view innermost_error(const Judgement& judgement) {
  const Execution& execution = judgement.execution;
  const std::string_view error = (judgement.side == Side::Eager ? execution.eager : execution.compiled).error;
  for (std::size_t at = error.rfind("Error"); at != std::string_view::npos && at > 0;
       at = error.rfind("Error", at - 1)) {
    const std::string_view rest = error.substr(at + std::string_view("Error").size());
    if (!rest.starts_with(": ") && !rest.starts_with("('") && !rest.starts_with("(\"")) {
      // Dynamo quotes one that was raised with no text, which then has its name to tell it by.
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
  for (int field = 0; field < 2; ++field) {  // The place, then the op's name.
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
