#include "oracle/findings/title.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

#include "engine/eager/analysis.h"
#include "engine/program/options.h"
#include "engine/support/messages.h"
#include "oracle/causes/pattern.h"
#include "oracle/findings/finding.h"
#include "oracle/verdict/symptom.h"

namespace conform {
namespace {

constexpr std::size_t kMostSteps = 4;
constexpr std::size_t kMostOps = 5;
constexpr std::size_t kLongestError = 100;

class Title {
 public:
  Title(const Case& program, const Judgement& judgement, Dialect dialect)
      : judgement_(judgement), analysis_(program, dialect), difference_(differences_of(judgement).at(0)) {}

  std::string text() {
    const std::vector<std::string> steps = this->steps();
    std::string subject = steps.empty() ? "a function that only returns" : join(steps, ", then ");
    if (steps.size() > kMostSteps)
      subject = fmt::format("a program of {} statements ({})", steps.size(), ops());
    const bool several = steps.size() > 1 && steps.size() <= kMostSteps;
    return fmt::format("{}{}{} {}", conditions(), subject, several ? "," : "", outcome());
  }

 private:
  std::string conditions() const {
    std::vector<std::string> found;
    if (program_.dynamic) found.emplace_back("with dynamic shapes");
    if (program_.threads > 1) found.emplace_back("with several threads");
    for (const auto& [key, value] : program_.options)
      found.push_back("with " + excerpt(option_text(key, value)));
    for (const Condition& condition : conditions_of(program_)) {
      if (!is_implied(condition)) found.emplace_back(condition.title);
    }
    if (!program_.warmup.empty() && !program_.settings.catches && program_.between.empty())
      found.emplace_back("on a later call");
    Words memories;
    for (const NameId name : program_.args) memories.insert(std::to_string(analysis_.memory(name)));
    if (memories.size() < program_.args.size()) found.emplace_back("with arguments that share memory");
    return found.empty() ? "" : join(found, " and ") + ", ";
  }

  // Whether the rest of the title says so anyway.
  bool is_implied(const Condition& condition) const {
    const auto is_of = [&](Construct construct) {
      return std::ranges::count(record_of(construct).conditions, condition.word, &Condition::word) > 0;
    };
    return (is_of(Construct::Gradients) && is_about_gradients()) ||
           (is_of(Construct::GraphBreaks) && std::ranges::any_of(program_.body, breaks_graph));
  }

  std::vector<std::string> steps() {
    std::vector<std::string> steps;
    for (auto i = static_cast<int>(program_.setup.size()); i < statement_count(program_); ++i)
      steps.push_back(step(i) + place(i));
    return steps;
  }

  // For a program with too many statements to list: the ops that write, and then the others.
  std::string ops() const {
    std::vector<std::string> names;
    for (const bool writes : {true, false}) {
      for (auto i = static_cast<int>(program_.setup.size()); i < statement_count(program_); ++i) {
        const std::string name = display_name(statement_at(program_, i));
        if (analysis_.action(i).changes.empty() != writes && std::ranges::count(names, name) == 0)
          names.push_back(name);
      }
    }
    const bool has_more = names.size() > kMostOps;
    names.resize(std::min(names.size(), kMostOps));
    return join(names) + (has_more ? " and more" : "");
  }

  bool is_about_gradients() const { return difference_.kind == Kind::Gradient || difference_.is_stale; }

  std::string place(int index) const {
    std::string text;
    for (const Clause& clause : statement_at(program_, index).clauses)
      text += fmt::format(" {}", place_in_block(block_name(clause)));
    return text + (phase_of(program_, index) == Step::Phase::After ? " after the call" : "");
  }

  std::string step(int index) {
    const Statement& statement = statement_at(program_, index);
    const Analysis::Action& action = analysis_.action(index);
    const std::vector<NameId> operands = operands_of(statement);
    const bool subscript = statement.spelling == Spelling::Subscript;
    std::string op = display_name(statement);
    if (breaks_graph(statement)) return "a graph break";
    if (adds_hook(statement))
      return fmt::format("{} on {}", op, operands.empty() ? "a module" : name(operands[0], index));
    if (const UnmodelledOp* unmodelled = unmodelled_op(statement);
        is_python_op(statement) && !unmodelled->symbol.empty() && !operands.empty())
      op = fmt::format("Python's {}", boost::trim_copy(unmodelled->symbol));
    if (!action.changes.empty()) {
      const std::string changed = name(action.changes[0], index);
      if (subscript) return "an indexed write to " + changed;
      return fmt::format(fmt::runtime(has_out(statement) ? "{} into {} as out=" : "{} on {}"), op, changed);
    }
    if (has_out(statement)) op += " with out=";
    // Don't call a result unused if the compiled run raises: the reducer removes the results of all such
    // cases.
    if (!uses_results(program_, statement) && difference_.side != Side::Static) op = "an unused " + op;
    if (operands.empty()) return op;
    if (subscript) {
      const bool slices = action.role == Role::View &&
                          std::ranges::count(statement.args[1].items, Arg::Kind::Slice, &Arg::kind) > 0;
      return (slices ? "a slice of " : "indexing ") + name(operands[0], index);
    }
    const auto is_signed = [&](NameId operand) { return analysis_.before_call(operand).signs.any(); };
    const auto signed_one = std::ranges::find_if(operands, is_signed);
    return fmt::format("{} of {}", op, name(signed_one == operands.end() ? operands[0] : *signed_one, index));
  }

  // An argument is called by its name, and its first mention adds anything unusual about its dtype or shape.
  // Any other tensor is described by the op that made it.
  std::string name(NameId tensor, int at) {
    for (int i = static_cast<int>(program_.setup.size()); i < statement_count(program_); ++i) {
      const Statement& maker = statement_at(program_, i);
      if (std::ranges::count(maker.results, tensor) == 0) continue;
      if (i >= at) continue;  // A loop assigns it again.
      if (analysis_.is_view(tensor)) return "the view";
      return i == at - 1 ? "the result" : "the " + display_name(maker) + "'s result";
    }
    std::string text = excerpt(program_.names[tensor], 20);
    const auto input = std::ranges::find(program_.inputs, tensor, &Input::name);
    if (!named_.insert(text).second) return text;
    if (const LazySigns signs = analysis_.before_call(tensor).signs; signs.any())
      return fmt::format("a lazily {} {}", signs.negated ? "negated" : "conjugated", text);
    if (input == program_.inputs.end()) return analysis_.is_view(tensor) ? "a view " + text : text;
    if (input->is_number) return "the number " + text;
    if (program_.state.contains(tensor)) {
      const State state = program_.state.at(tensor);
      text = fmt::format("{}{} {}", to_string(state), is_container_item(state) ? " item" : "", text);
    }
    const Array& value = input->value;
    if (value.dtype != DType::Float32) text = fmt::format("{} {}", to_string(value.dtype), text);
    return (value.numel() == 0 ? "empty " : value.rank() == 0 ? "0-d " : "") + text;
  }

  std::string observed(std::optional<Observed> tensor) const {
    if (!tensor || !tensor->is_input()) return "a result";
    return excerpt(name_of(program_, *tensor), 20);
  }

  std::string error() const {
    std::string_view text = innermost_error(judgement_);
    constexpr std::string_view kWrapperEnds = "' raised: ";  // Dynamo's, which names the backend.
    if (const std::size_t at = text.find(kWrapperEnds); at != std::string_view::npos)
      text.remove_prefix(at + kWrapperEnds.size());
    text = text.substr(0, text.find('\n'));
    text = text.substr(0, text.find(". "));
    // If the error was quoted inside another, remove the closing quote and bracket of that one.
    if (std::ranges::count(text, ')') > std::ranges::count(text, '(') &&
        (text.ends_with("')") || text.ends_with("\")")))
      text.remove_suffix(2);
    while (text.ends_with(' ') || text.ends_with('.') || text.ends_with(':')) text.remove_suffix(1);
    return text.empty() ? "" : ": " + excerpt(text, kLongestError);
  }

  std::string mutation() const {
    if (!difference_.tensor) return "leaves an argument in another state";
    const std::string input = observed(difference_.tensor);
    const Array& given = program_.inputs[difference_.tensor->index].value;
    const Array& eager = judgement_.execution.eager.at(*difference_.tensor);
    const Array& compiled = judgement_.execution.compiled.at(*difference_.tensor);
    const auto is_as_given = [&](const Array& last) {
      return last.dtype == given.dtype && last.shape == given.shape && last.data == given.data;
    };
    if (is_as_given(compiled)) return fmt::format("leaves {} unchanged", input);
    if (is_as_given(eager)) return fmt::format("changes {}, which eager mode leaves alone", input);
    return fmt::format("leaves {} in {}", eager.shape == compiled.shape ? "wrong values" : "the wrong shape",
                       input);
  }

  std::string outcome() const {
    if (difference_.is_about_draws()) return difference_.error;
    const std::string_view side = difference_.side == Side::Eager ? "in eager mode" : "when compiled";
    const std::string pair = difference_.other && !difference_.other->is_input()
                                 ? "two results"
                                 : observed(difference_.tensor) + " and " + observed(difference_.other);
    switch (symptom_of(difference_)) {
      case Symptom::Stale:
        return "runs backward on the changed data, where eager mode raises";
      case Symptom::Gradient:
        return fmt::format("gives {} a wrong gradient",
                           excerpt(program_.names[variable_of(program_, difference_.tensor)], 20));
      case Symptom::Autograd:
        return fmt::format("leaves {} that {}, unlike in eager mode",
                           difference_.tensor && difference_.tensor->is_input() ? "an argument" : "a result",
                           difference_.error);
      case Symptom::Wrong:
        return difference_.kind == Kind::Value
                   ? "gives wrong values"
                   : fmt::format("gives the wrong {}", to_string(difference_.kind));
      case Symptom::Mutated:
        return mutation();
      case Symptom::Shared:
        return fmt::format("makes {} share memory", pair);
      case Symptom::Unshared:
        return fmt::format("loses the memory that {} share", pair);
      case Symptom::Stride:
        return "gives other strides than eager mode";
      case Symptom::Crash:
        return fmt::format("crashes {}{}", side, error());
      case Symptom::Timeout:
        return fmt::format("hangs {}", side);
      case Symptom::Accepted:
        return "is accepted, though eager mode raises" + error();
      case Symptom::Raises:
        break;
    }
    return fmt::format("raises {}only when compiled{}",
                       judgement_.execution.compiled.raised_in_backward ? "in backward " : "", error());
  }

  const Judgement& judgement_;
  const Analysis analysis_;
  const Case& program_ = analysis_.program();
  const Difference difference_;
  Words named_;
};

}  // namespace

std::string title_of(const Case& program, const Judgement& judgement, Dialect dialect) {
  if (std::string about = about_note(program); !about.empty()) return about;
  return Title(program, judgement, dialect).text();
}

}  // namespace conform
