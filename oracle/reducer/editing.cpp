#include "oracle/reducer/editing.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/ops/exactness.h"
#include "engine/tensor/data_rule.h"

namespace conform::reducer {
namespace {

bool has(const std::vector<NameId>& names, NameId name) {
  return std::ranges::find(names, name) != names.end();
}

bool uses(const std::vector<Statement>& statements, NameId name) {
  return std::ranges::any_of(statements, [&](const Statement& user) { return has(uses_of(user), name); });
}

bool in_callers_scope(const Case& program, NameId name) {
  return std::ranges::find(program.inputs, name, &Input::name) != program.inputs.end() ||
         std::ranges::any_of(program.setup, [&](const Statement& maker) { return has(maker.results, name); });
}

template <class Unwanted>
void drop_parameters(Case& program, Unwanted unwanted) {
  for (auto i = std::ssize(program.args) - 1; i >= 0; --i) {
    if (!unwanted(program.args[i])) continue;
    program.args.erase(program.args.begin() + i);
    for (std::vector<NameId>& call : program.warmup) call.erase(call.begin() + i);
  }
}

// Makes a name from the caller's scope a parameter, if it is not one yet.
void pass_argument(Case& program, NameId name) {
  if (has(program.args, name) || !in_callers_scope(program, name)) return;
  program.args.push_back(name);
  for (std::vector<NameId>& call : program.warmup) call.push_back(name);
}

// Users of a removed write's result get its destination instead.
void remove_statement(Draft& draft, const Analysis& analysis, int index) {
  const std::vector<NameId> results = statement_at(draft.program, index).results;
  const std::vector<NameId>& changes = analysis.action(index).changes;
  erase_statement(draft.program, index);
  if (!analysis.action(index).returns_destination) return;
  for (std::size_t i = 0; i < std::min(results.size(), changes.size()); ++i)
    replace_uses(draft, results[i], changes[i]);
}

bool all_defined(const std::vector<NameId>& names, const Assignments& defined,
                 std::span<const Clause> clauses = {}) {
  return std::ranges::all_of(names, [&](NameId name) { return defined.has(name, clauses); });
}

void keep_defined(std::vector<Statement>& statements, Assignments& defined) {
  std::vector<Statement> kept;
  for (Statement& statement : statements) {
    const std::span<const Clause> clauses = statement.clauses;
    bool is_defined = true;
    for (std::size_t depth = 0; depth < clauses.size(); ++depth) {
      is_defined &= all_defined(operands_of({.args = clauses[depth].args}), defined, clauses.first(depth));
      if (clauses[depth].counter != kNoName) defined.add(clauses[depth].counter, clauses.first(depth + 1));
    }
    if (!is_defined || !all_defined(operands_of(statement), defined, clauses)) continue;
    for (const NameId result : statement.results) defined.add(result, clauses);
    statement.line = 0;
    kept.push_back(std::move(statement));
  }
  statements = std::move(kept);
}

void visit_literals(Arg& arg, Parameter::Type type, const std::function<void(Arg&, Parameter::Type)>& visit) {
  if (arg.is_scalar() || arg.is(Arg::Kind::DType)) visit(arg, type);
  for (Arg& item : arg.items) visit_literals(item, type, visit);
}

}  // namespace

void replace_uses(Draft& draft, NameId from, NameId to) {
  Case& program = draft.program;
  const auto replaced = [&](NameId name) { return name == from ? to : name; };
  for (int i = 0; i < statement_count(program); ++i) rename_uses(statement_at(program, i), replaced);
  for (Statement& hook : program.between) rename_uses(hook, replaced);
  if (program.state.contains(from)) program.state.emplace(to, program.state.at(from));
  std::ranges::replace(program.returns, from, to);
  for (std::vector<NameId>& call : program.warmup) std::ranges::replace(call, from, to);
  if (draft.witness == from) draft.witness = to;
  if (!has(program.args, to)) std::ranges::replace(program.args, from, to);
  drop_parameters(program, [&](NameId name) { return name == from; });
}

void keep_statements(Draft& draft, const Analysis& analysis, const std::vector<bool>& kept) {
  for (int i = statement_count(draft.program) - 1; i >= 0; --i) {
    if (!kept[i]) remove_statement(draft, analysis, i);
  }
}

void erase_statement(Case& program, int index) {
  const Step::Phase phase = phase_of(program, index);
  std::vector<Statement>& statements = statements_in(program, phase);
  statements.erase(statements.begin() + (index - first_statement(program, phase)));
}

bool can_fold(const Case& program, const Analysis& analysis, int index) {
  const std::vector<NameId>& changes = analysis.action(index).changes;
  const std::vector<NameId>& made = changes.empty() ? statement_at(program, index).results : changes;
  return !made.empty() &&
         std::ranges::all_of(made, [&](NameId name) { return analysis.after(index, name) != nullptr; });
}

void fold(Draft& draft, const Analysis& analysis, int index) {
  Case& program = draft.program;
  const std::vector<NameId> results = statement_at(program, index).results;
  const std::vector<NameId>& changes = analysis.action(index).changes;
  remove_statement(draft, analysis, index);
  for (const NameId name : changes) {
    if (Array* value = input_value(program, name)) *value = *analysis.after(index, name);
  }
  if (!changes.empty() && analysis.action(index).returns_destination) return;
  for (const NameId name : results) {
    if (const Array* value = analysis.after(index, name)) add_input(program, analysis, name, *value);
  }
}

std::optional<Case> isolated(const Analysis& analysis, int index) {
  Case alone{.names = analysis.program().names,
             .settings = analysis.program().settings,
             .threads = analysis.program().threads,
             .options = analysis.program().options,
             .framework = analysis.program().framework};
  Statement& statement = alone.body.emplace_back(statement_at(analysis.program(), index));
  statement.clauses.clear();
  for (const NameId name : operands_of(statement)) {
    if (input_value(alone, name) != nullptr) continue;
    const Array* value = analysis.before(index, name);
    if (value == nullptr) return std::nullopt;
    add_input(alone, analysis, name, *value);
  }
  alone.returns = statement.results;
  drop_gradients(alone);
  prune(alone);
  return alone;
}

void keep_only(Draft& draft, const Analysis& analysis, const std::vector<int>& statements) {
  Case& program = draft.program;
  const int setup = static_cast<int>(program.setup.size());
  std::vector<NameId> needed;
  for (int i = statement_count(program) - 1; i >= setup; --i) {
    const Statement statement = statement_at(program, i);
    const auto is_needed = [&](NameId name) { return std::ranges::count(needed, name) > 0; };
    const bool feeds = std::ranges::any_of(statement.results, is_needed);
    const bool matched = std::ranges::count(statements, i - setup) > 0;
    if (matched || (feeds && analysis.action(i).role == Role::View) || is_directive(statement)) {
      std::ranges::copy(uses_of(statement), std::back_inserter(needed));
      if (matched && !feeds && uses_results(analysis.program(), statement) &&
          std::ranges::find_first_of(program.returns, statement.results) == program.returns.end())
        std::ranges::copy(statement.results, std::back_inserter(program.returns));
    } else if (feeds && analysis.action(i).changes.empty() && can_fold(program, analysis, i)) {
      fold(draft, analysis, i);
    } else {
      if (feeds) std::ranges::copy(analysis.action(i).changes, std::back_inserter(needed));
      remove_statement(draft, analysis, i);
    }
  }
  prune(program);
  draft.witness = kNoName;
  drop_unused_inputs(draft);
}

void replace_statement(Case& program, int index, Statement statement) {
  statement.clauses = std::move(statement_at(program, index).clauses);
  statement_at(program, index) = std::move(statement);
}

void add_input(Case& program, const Analysis& analysis, NameId name, Array value) {
  const bool is_leaf = !is_integral(value.dtype) && analysis.depends_on_leaf(name);
  program.inputs.push_back({name, std::move(value), is_leaf, analysis.is_number(name)});
  if (uses(program.body, name) || has(program.returns, name)) pass_argument(program, name);
}

void drop_unused_inputs(Draft& draft) {
  Case& program = draft.program;
  drop_parameters(program,
                  [&](NameId name) { return !uses(program.body, name) && !has(program.returns, name); });
  std::erase_if(program.inputs, [&](const Input& input) {
    const auto passes = [&](const std::vector<NameId>& call) { return has(call, input.name); };
    return input.name != draft.witness && !is_used(program, input.name) &&
           std::ranges::none_of(program.warmup, passes);
  });
}

Array* input_value(Case& program, NameId name) {
  const auto input = std::ranges::find(program.inputs, name, &Input::name);
  return input == program.inputs.end() ? nullptr : &input->value;
}

void prune(Case& program) {
  std::ranges::sort(
      program.inputs, {}, [&](const Input& input) -> auto& { return program.names[input.name]; });
  Assignments caller(program.names.size());
  for (const Input& input : program.inputs) caller.add(input.name);
  keep_defined(program.setup, caller);
  keep_defined(program.between, caller);
  drop_parameters(program, [&](NameId name) { return !caller.has(name); });
  std::erase_if(program.warmup, [&](const std::vector<NameId>& call) { return !all_defined(call, caller); });
  std::erase_if(program.state, [&](const auto& entry) { return !has(program.args, entry.first); });

  Assignments function(program.names.size());
  for (const NameId name : program.args) function.add(name);
  keep_defined(program.body, function);
  std::erase_if(program.returns, [&](NameId name) { return !function.has(name); });

  for (const NameId name : program.returns) caller.add(name);
  keep_defined(program.after, caller);
  program.backward = program.backward && has_gradients(program);
}

bool is_used(const Case& program, NameId name) {
  return uses(program.setup, name) || uses(program.between, name) || uses(program.body, name) ||
         has(program.returns, name) || uses(program.after, name);
}

Array cropped(const Array& array, const Dims& shape, bool keep_last) {
  const Dims strides = contiguous_strides(array.shape);
  std::int64_t offset = 0;
  for (int dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] > array.shape[dim]) return {array.dtype, shape, std::vector<Number>(numel(shape))};
    if (keep_last) offset += (array.shape[dim] - shape[dim]) * strides[dim];
  }
  Array part = gather(array, shape, strides, offset);
  if (part.numel() > kMostListed) part.rule = array.rule;
  return part;
}

std::set<std::int64_t> simpler_sizes(std::int64_t size) {
  if (size == 0) return {1};
  // A bug in vectorized code needs a whole register, or one element more.
  std::set<std::int64_t> sizes = {1, 2, 3, 4, 8, 9, 16, 17, 32, 33, size / 2, size - size / 4, size - 1};
  if (size > kLongSize) {
    // Compilers change their strategy at powers of two. Finer steps would take thousands of compiles.
    sizes = {5, 17, static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(size - 1)))};
    for (std::int64_t power = 64; power < size; power *= 2) sizes.insert(power + 1);
  }
  std::erase_if(sizes, [&](std::int64_t other) { return other < 1 || other >= size; });
  return sizes;
}

bool needs_long_list(const Array& array) { return array.numel() > kMostListed && rule_of(array) == nullptr; }

Array without_long_list(Array array) {
  if (!needs_long_list(array)) return array;
  std::vector<double> values;
  for (std::int64_t i = 0; i < array.numel(); ++i)
    values.push_back(std::isfinite(array.real(i)) ? array.real(i) : 0);
  std::ranges::sort(values);
  const bool are_whole = std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
  const double scale = are_whole ? 1 : 0.125;
  const double limit = is_integral(array.dtype) ? 0x1p31 - 1 : std::min(1 / epsilon(array.dtype), 0x1p23);
  const auto steps = [&](double value) {
    return static_cast<std::int64_t>(std::clamp(value / scale, -limit, limit));
  };
  const std::int64_t low = steps(values.front());
  const std::int64_t high = steps(values.back());
  DataRule rule = std::ranges::adjacent_find(values) == values.end() ? shuffled_cycle(low, high, 0)
                                                                     : DataRule{.low = low, .high = high};
  rule.scale = scale;
  return array_by_rule(array.dtype, array.shape, rule);
}

Array counting(DType dtype, const Dims& shape, int first) {
  constexpr std::int64_t kPeriod = 100;  // Every dtype holds these exactly.
  const DataRule rule{
      .kind = DataRule::Kind::Cycle, .high = dtype == DType::Bool ? 1 : kPeriod - 1, .seed = first};
  Array array = array_by_rule(dtype, shape, rule);
  if (array.numel() <= kMostListed) array.rule = nullptr;
  return array;
}

void for_each_literal(Statement& statement, const std::function<void(Arg&, Parameter::Type)>& visit) {
  for (std::size_t i = 0; i < statement.args.size(); ++i) {
    visit_literals(statement.args[i], statement.op->parameters[i].type, visit);
  }
}

std::vector<Literal> literals_of(Statement statement) {
  std::vector<Literal> literals;
  for_each_literal(statement, [&](const Arg& arg, Parameter::Type type) { literals.push_back({arg, type}); });
  return literals;
}

void set_literal(Statement& statement, int index, const Arg& value) {
  for_each_literal(statement, [&](Arg& arg, Parameter::Type /*type*/) {
    if (index-- != 0) return;
    const bool by_keyword = arg.by_keyword;
    arg = value;
    arg.by_keyword = by_keyword;
  });
}

}  // namespace conform::reducer
