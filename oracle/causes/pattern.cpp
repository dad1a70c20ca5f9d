#include "oracle/causes/pattern.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/eager/numbers.h"
#include "engine/program/options.h"

namespace conform {
namespace {

// Used in place of the error of an illegal statement that has no effect. A compiler drops such a statement,
// so it doesn't matter which check is missing.
constexpr const char* kDeadStatementError = "unused";
// Used in place of an error that the function's `except` clause should have caught. The compiler is right to
// raise it, so its text says nothing about the bug.
constexpr const char* kUncaughtError = "an error that the function catches";

void add_spelling_traits(const Statement& statement, const Analysis::Action& action, Words& traits) {
  if (has_out(statement)) traits.insert(step_trait::kOut);
  if (!statement.args.empty() && statement.args[0].by_keyword) traits.insert(step_trait::kKeywords);
  if (statement.spelling == Spelling::Subscript &&
      std::ranges::any_of(statement.args[1].items, &Arg::is_tensor))
    traits.insert(step_trait::kByTensor);
  if (action.role == Role::Write && !statement.args.empty() && statement.args[0].kind == Arg::Kind::List &&
      !has_out(statement))
    traits.insert(step_trait::kForeach);
  if (action.raises) traits.insert(step_trait::kIllegal);
  if (takes_numbers(statement) && !is_python_op(statement)) traits.insert(step_trait::kByNumber);
  for (const Clause& clause : statement.clauses) traits.insert(block_name(clause));
}

void add_value_traits(const Array& subject, Words& traits) {
  if (subject.dtype != DType::Float32) traits.insert(std::string(to_string(subject.dtype)));
  if (subject.numel() == 0) traits.insert(step_trait::kEmpty);
  if (subject.rank() == 0) traits.insert(step_trait::kZeroDim);
}

// The traits of a call of a transformed function: its transforms, and what its body contains.
void add_transform_traits(const Op& op, Dialect dialect, Words& traits) {
  if (!op.unmodelled || !op.unmodelled->custom || op.unmodelled->custom->transforms.empty()) return;
  const CustomOp& custom = *op.unmodelled->custom;
  for (const auto& name : transform_names(custom)) traits.emplace(name);
  for (const Statement& statement : custom.function.body) {
    if (!mutates_operand(role_of(statement, dialect))) continue;
    traits.insert(step_trait::kWritesInside);
    traits.insert(fmt::format("{}-by-{}", step_trait::kWritesInside, pattern_name(*statement.op)));
  }
}

Pattern::Step step_of(const Analysis& analysis, int index) {
  const Case& program = analysis.program();
  const Statement& statement = statement_at(program, index);
  const Analysis::Action& action = analysis.action(index);
  const std::vector<NameId> operands = operands_of(statement);
  const NameId first = operands.empty() ? kNoName : operands[0];
  const NameId subject = action.changes.empty() ? first : action.changes[0];
  const NameId result = statement.results.empty() ? kNoName : statement.results[0];
  const NameId product = action.changes.empty() ? result : subject;

  Pattern::Step step{.role = std::string(to_string(action.role)),
                     .ops = {pattern_name(*statement.op)},
                     .memory = product == kNoName ? -1 : analysis.memory(product)};
  for (const NameId operand : operands) {
    if (operand != subject || action.role == Role::Pure) step.reads.push_back(analysis.memory(operand));
  }
  add_spelling_traits(statement, action, step.traits);
  if (phase_of(program, index) == Step::Phase::After) step.traits.insert(step_trait::kAfterCall);
  if (is_directive(statement)) return step;
  add_transform_traits(*statement.op, analysis.dialect(), step.traits);
  const Array* before = subject == kNoName ? nullptr : analysis.before(index, subject);
  if (before != nullptr) add_value_traits(*before, step.traits);
  if (!action.changes.empty()) {
    if (analysis.is_view(subject) && std::ranges::count(program.args, subject) == 0)
      step.traits.insert(step_trait::kThroughView);
    return step;
  }
  const Array* after = result == kNoName ? nullptr : analysis.after(index, result);
  if (before != nullptr && after != nullptr) {
    if (before->dtype != after->dtype && action.role == Role::View) step.traits.insert(step_trait::kRetypes);
    // Many ops return a single element unchanged (`sum`, `flip`), so that only counts for pointwise ops.
    const bool is_meaningful = before->numel() > 1 || statement.op->has(kPointwise);
    if (is_meaningful && before->dtype == after->dtype && before->shape == after->shape &&
        before->data == after->data)
      step.traits.insert(step_trait::kNoOp);
  }
  const auto is_returned = [&](NameId name) { return std::ranges::count(program.returns, name) > 0; };
  if (std::ranges::any_of(statement.results, is_returned)) step.traits.insert(step_trait::kReturned);
  if (!uses_results(program, statement)) step.traits.insert(step_trait::kUnused);
  return step;
}

// A backtracking search over the steps of the whole program. Patterns have only a few steps, so it is fast.
class Matcher {
 public:
  Matcher(const Pattern& pattern, const Pattern& whole, const std::vector<bool>& relevant)
      : pattern_(pattern), whole_(whole), relevant_(relevant) {}

  std::optional<std::vector<int>> run() && {
    if (!extend(0, Binding(pattern_.memories.size(), -1))) return std::nullopt;
    return std::move(found_);
  }

 private:
  using Binding = std::vector<int>;  // For each block of the pattern, the whole program's block, or -1.

  bool extend(int from, const Binding& binding) {
    if (--fuel_ < 0) return false;
    if (found_.size() == pattern_.steps.size()) {
      return relevant_.empty() || std::ranges::any_of(found_, [&](int step) { return relevant_[step]; });
    }
    const Pattern::Step& wanted = pattern_.steps[found_.size()];
    // A view sees the same memory wherever it is created.
    const bool anywhere = wanted.role == step_role::kView;
    for (int at = anywhere ? 0 : from; at < std::ssize(whole_.steps); ++at) {
      const Pattern::Step& step = whole_.steps[at];
      if (!step_matches(wanted, step) || std::ranges::count(found_, at) > 0) continue;
      Binding next = binding;
      if (wanted.memory >= 0 && !bind(wanted.memory, step.memory, next)) continue;
      found_.push_back(at);
      if (bind_reads(wanted.reads, step, anywhere ? from : at + 1, next)) return true;
      found_.pop_back();
    }
    return false;
  }

  bool bind_reads(std::span<const int> reads, const Pattern::Step& step, int from, const Binding& binding) {
    if (reads.empty()) return extend(from, binding);
    return std::ranges::any_of(step.reads, [&](int read) {
      Binding next = binding;
      return bind(reads[0], read, next) && bind_reads(reads.subspan(1), step, from, next);
    });
  }

  bool bind(int ours, int theirs, Binding& binding) const {
    if (theirs < 0 || binding[ours] >= 0) return theirs >= 0 && binding[ours] == theirs;
    if (std::ranges::count(binding, theirs) > 0) return false;
    binding[ours] = theirs;
    return is_read_only_argument(ours) ||
           std::ranges::includes(whole_.memories[theirs], pattern_.memories[ours]);
  }

  // The reducer turns every operand that it can into an argument. So if a block is only read, the bug
  // probably doesn't need it to be an argument.
  bool is_read_only_argument(int memory) const {
    return pattern_.memories[memory] == Words{memory_trait::kInput} &&
           std::ranges::count(pattern_.steps, memory, &Pattern::Step::memory) == 0;
  }

  bool step_matches(const Pattern::Step& wanted, const Pattern::Step& step) const {
    // The reducer removes the returns of a case that raises, so an unused result is not essential there.
    const auto has = [&](const std::string& trait) {
      return step.traits.contains(trait) ||
             (trait == step_trait::kUnused && pattern_.symptom == Symptom::Raises);
    };
    return wanted.role == step.role &&
           (wanted.ops.empty() || (!step.ops.empty() && wanted.ops.contains(*step.ops.begin()))) &&
           std::ranges::all_of(wanted.traits, has);
  }

  const Pattern& pattern_;
  const Pattern& whole_;
  const std::vector<bool>& relevant_;
  std::vector<int> found_;
  int fuel_ = 10'000;  // A long pattern of wildcards could take factorial time.
};

bool has_no_effect(const Analysis& analysis, int index) {
  const Case& program = analysis.program();
  const auto is_shown = [&](NameId changed) {
    const auto shares = [&](NameId name) { return analysis.share_memory(name, changed); };
    return std::ranges::any_of(program.args, shares) || std::ranges::any_of(program.returns, shares);
  };
  return !uses_results(program, statement_at(program, index)) &&
         std::ranges::none_of(analysis.action(index).changes, is_shown);
}

bool raises_caught_error(const Analysis& analysis, const Execution& execution) {
  const Case& program = analysis.program();
  for (int line = 0; line < std::ssize(program.body); ++line) {
    if (analysis.action(first_statement(program, Step::Phase::Call) + line).raises &&
        is_inside(program.body[line], Clause::Kind::Try) && execution.failed_statement == line)
      return true;
  }
  return false;
}

// The gist of the error that the compiled function raises, or of the one that it fails to raise.
std::string error_of(const Analysis& analysis, const Judgement& judgement, const Difference& difference) {
  if (symptom_of(difference) == Symptom::Autograd) return difference.error;
  // Eager mode's error is the same for every modified saved tensor, so it doesn't distinguish bugs.
  if (difference.kind != Kind::Legality || difference.is_stale) return {};
  if (symptom_of(difference) == Symptom::Raises)
    return raises_caught_error(analysis, judgement.execution) ? kUncaughtError : difference.error;
  for (int i = 0; i < statement_count(analysis.program()); ++i) {
    if (analysis.action(i).raises && has_no_effect(analysis, i)) return kDeadStatementError;
  }
  // On `builtin`, eager mode is the engine, whose errors start with a location and an op that must be left
  // out.
  const bool is_engine_error = judgement.execution.eager.error == judgement.reference.observation.error;
  return is_engine_error ? difference.error : framework_error(judgement);
}

// A transform has a rule for each op, so its bugs are told apart by the ops that it is applied to.
std::string name_of_custom_op(const CustomOp& op) {
  constexpr std::size_t kMostOps = 3;
  if (op.transforms.empty()) return op.backward ? "autograd_function" : op.is_module ? "module" : kCustomOp;
  Words inner;
  for (const Statement& statement : op.function.body) {
    if (inner.size() < kMostOps) inner.insert(pattern_name(*statement.op));
  }
  return fmt::format("{}({}{}", join(transform_names(op), "("), join(inner),
                     std::string(op.transforms.size(), ')'));
}

}  // namespace

std::string pattern_name(const Op& op) {
  if (op.unmodelled && op.unmodelled->custom && !op.unmodelled->is_directive)
    return name_of_custom_op(*op.unmodelled->custom);
  return std::string(op.alias_of.empty() ? op.name : op.alias_of);
}

std::string display_name(const Statement& statement) {
  return statement.op->unmodelled ? pattern_name(*statement.op) : callee_name(statement);
}

Pattern pattern_of(const Analysis& analysis, const Judgement& judgement, const Difference& difference) {
  const Case& program = analysis.program();
  Pattern pattern{.symptom = symptom_of(difference),
                  .error = error_of(analysis, judgement, difference),
                  .memories = std::vector<Words>(program.names.size())};
  for (const NameId name : program.args) {
    Words& traits = pattern.memories[analysis.memory(name)];
    traits.insert(traits.contains(memory_trait::kInput) ? memory_trait::kAliased : memory_trait::kInput);
    if (analysis.is_view(name)) traits.insert(memory_trait::kSliced);
    if (analysis.before_call(name).signs.conjugated) pattern.conditions.insert(case_condition::kConjugated);
    if (analysis.before_call(name).signs.negated) pattern.conditions.insert(case_condition::kNegated);
    if (program.state.contains(name)) traits.emplace(to_string(program.state.at(name)));
  }
  for (auto i = static_cast<int>(program.setup.size()); i < statement_count(program); ++i) {
    pattern.steps.push_back(step_of(analysis, i));
  }
  if (program.dynamic) pattern.conditions.insert(case_condition::kDynamic);
  for (const Condition& condition : conditions_of(program)) pattern.conditions.emplace(condition.word);
  if (program.threads > 1) pattern.conditions.insert(case_condition::kThreads);
  if (program.race) pattern.conditions.insert(case_condition::kRace);
  if (!program.warmup.empty()) pattern.conditions.insert(case_condition::kWarmup);
  for (const auto& [key, value] : program.options) pattern.conditions.insert(option_text(key, value));
  return pattern;
}

Pattern normalized(Pattern pattern) {
  std::erase_if(pattern.steps, [&](const Pattern::Step& step) {
    const auto is_aliased = [&](int memory) {
      return memory >= 0 && pattern.memories[memory].contains(memory_trait::kAliased);
    };
    return step.traits.contains(step_trait::kUnused) && step.ops.empty() &&
           (is_aliased(step.memory) || std::ranges::any_of(step.reads, is_aliased));
  });
  std::vector<int> steps_on(pattern.memories.size());
  for (Pattern::Step& step : pattern.steps) {
    std::vector<int> touched = step.reads;
    if (step.memory >= 0) touched.push_back(step.memory);
    for (int memory = 0; memory < std::ssize(steps_on); ++memory) {
      steps_on[memory] += std::ranges::count(touched, memory) > 0 ? 1 : 0;
    }
  }
  std::vector<int> used;
  const auto renumber = [&](int& memory) {
    if (std::ranges::count(used, memory) == 0) used.push_back(memory);
    memory = static_cast<int>(std::ranges::find(used, memory) - used.begin());
  };
  for (Pattern::Step& step : pattern.steps) {
    std::vector<int> reads;
    for (const int read : step.reads) {
      const bool matters =
          steps_on[read] > 1 || read == step.memory || (step.role == step_role::kPure && reads.empty());
      if (matters && std::ranges::count(reads, read) == 0) reads.push_back(read);
    }
    step.reads = std::move(reads);
    std::ranges::for_each(step.reads, renumber);
    if (step.memory >= 0) renumber(step.memory);
  }
  std::vector<Words> memories;
  memories.reserve(used.size());
  for (const int memory : used) memories.push_back(std::move(pattern.memories[memory]));
  pattern.memories = std::move(memories);
  return pattern;
}

bool meets_conditions(const Pattern& pattern, const Pattern& whole) {
  return std::ranges::all_of(pattern.conditions, [&](const std::string& condition) {
    return whole.conditions.contains(condition) || condition == case_condition::kRace ||
           (condition == kRequiresGradCondition &&
            whole.conditions.contains(std::string(kBackwardCondition)));
  });
}

std::optional<std::vector<int>> find_pattern(const Pattern& pattern, const Pattern& whole,
                                             const std::vector<bool>& relevant) {
  if (pattern.steps.empty() || !meets_conditions(pattern, whole)) return std::nullopt;
  return Matcher(pattern, whole, relevant).run();
}

bool have_same_error(const Pattern& a, const Pattern& b) {
  // Autograd's errors about in-place writes don't identify a bug: they follow any bug that leaves a tensor in
  // the wrong autograd state.
  const auto says = [&](std::string_view words) { return a.error.find(words) != std::string::npos; };
  if (a.symptom == Symptom::Raises && (says("an in place operation") || says("being modified inplace")))
    return false;
  return a.symptom == b.symptom && a.error == b.error &&
         (a.error == kDeadStatementError || std::ranges::count(a.error, ' ') >= 2);
}

}  // namespace conform
