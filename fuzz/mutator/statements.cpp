// Mutations that add statements around those of the case, or keep only some of them.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "fuzz/generator/drafter.h"
#include "fuzz/mutator/mutation.h"
#include "oracle/reducer/editing.h"

namespace conform::mutator {
namespace {

constexpr auto kProducers = std::to_array<std::string_view>({"{} * 2", "{} + 1", "{}.clone()", "{}.abs()"});
constexpr int kOtherOperands = 2;

Policy policy_for(Draft& draft, const Array& subject) {
  Policy policy = draw_policy(draft.choices, draft.dialect, 3);
  policy.scope = &draft.options.scope;
  policy.dtype = subject.dtype;
  policy.sliced_inputs = policy.empty = 0;
  policy.aliased_inputs = policy.special_values = policy.data_dependent = policy.allow_refusals = false;
  set_large(policy, draft.choices, subject.numel() > kUsualElements / 4);
  return policy;
}

// Has the generator draft a statement on `subject`, in a workspace whose inputs stand for tensors of the
// case, and inserts it before `line`. Its results are returned from the function.
bool insert_generated(Draft& draft, int line, const Rewriter::Tensor& subject, Action action) {
  Workspace space(draft.dialect);
  space.reset(policy_for(draft, subject.value));
  std::map<NameId, NameId> ours;
  const std::vector<Rewriter::Tensor> visible = draft.tensors_before(line);
  for (int i = 0; i <= kOtherOperands; ++i) {
    const Rewriter::Tensor tensor = i == 0 ? subject : draft.choices.pick(visible);
    const Array& value = tensor.value;
    ours[space.add_input(value.data.empty() ? reducer::counting(value.dtype, value.shape, 1) : value)] =
        tensor.id;
  }
  Drafter drafter(space, draft.menu, draft.choices);
  if (!drafter.draft(action, ours.begin()->first) || !drafter.append()) return false;

  Case added = space.finish({}, nullptr);
  for (const Input& input : added.inputs) {
    if (ours.contains(input.name)) continue;
    draft.add_argument(input);
    ours[input.name] = draft.program.args.back();
  }
  for (Statement& statement : added.body) {
    for (const NameId result : statement.results) ours[result] = draft.new_id('t');
    rename_all(statement, [&](NameId name) { return ours.at(name); });
  }
  std::ranges::copy(added.body.back().results, std::back_inserter(draft.program.returns));
  draft.program.body.insert(draft.program.body.begin() + line, added.body.begin(), added.body.end());
  return true;
}

bool is_argument(const Draft& draft, NameId name) { return std::ranges::count(draft.program.args, name) > 0; }

bool are_connected(const Statement& a, const Statement& b) {
  const auto feeds = [](const Statement& maker, const Statement& user) {
    return std::ranges::any_of(operands_of(user),
                               [&](NameId name) { return std::ranges::count(maker.results, name) > 0; });
  };
  return feeds(a, b) || feeds(b, a);
}

}  // namespace

// Keeps a connected piece of at least half of the statements. What it reads from the rest becomes an input.
bool cut(Draft& draft) {
  const std::vector<Statement>& body = draft.program.body;
  if (draft.lines() < 2 || draft.has_blocks()) return false;
  std::vector<int> kept = {draft.choices.below(draft.lines())};
  for (int more = draft.choices.between((draft.lines() + 1) / 2, draft.lines() - 1) - 1; more > 0; --more) {
    std::vector<int> neighbours;
    for (int line = 0; line < draft.lines(); ++line) {
      if (std::ranges::count(kept, line) == 0 &&
          std::ranges::any_of(kept, [&](int other) { return are_connected(body[line], body[other]); }))
        neighbours.push_back(line);
    }
    if (!neighbours.empty()) kept.push_back(draft.choices.pick(neighbours));
  }
  reducer::Draft piece{draft.program};
  reducer::keep_only(piece, draft.analysis, kept);
  const bool is_shorter = piece.program.body.size() < body.size();
  draft.program = std::move(piece.program);
  return is_shorter;
}

// Appends a copy of the body. In place of one argument it may read a result of the original, or other data.
bool repeat(Draft& draft) {
  Case& program = draft.program;
  const std::vector<Rewriter::Tensor> arguments = draft.tensors_before(0);
  if (draft.has_blocks() || arguments.empty()) return false;
  std::map<NameId, NameId> copies;
  const Rewriter::Tensor replaced = draft.choices.pick(arguments);
  const Rewriter::Tensor result = draft.choices.pick(draft.tensors_before(draft.lines()));
  if (result.value.dtype == replaced.value.dtype && result.value.shape == replaced.value.shape) {
    copies[replaced.id] = result.id;
  } else if (const Array* value = reducer::input_value(program, replaced.id)) {
    draft.add_argument({.value = draft.similar(*value, value->shape)});
    copies[replaced.id] = program.args.back();
  }
  for (Statement statement : std::vector(program.body)) {
    for (const NameId name : statement.results) {
      const NameId copy = draft.new_id('t');
      copies[name] = copy;
      if (draft.is_returned(name)) program.returns.push_back(copy);
    }
    rename_all(statement, [&](NameId name) { return copies.contains(name) ? copies[name] : name; });
    program.body.push_back(std::move(statement));
  }
  return true;
}

// Makes the statements read an intermediate in place of an argument, so that the compiler owns its memory.
bool computed_operand(Draft& draft) {
  const std::vector<Rewriter::Tensor> arguments = draft.tensors_before(0);
  if (arguments.empty()) return false;
  const std::string name = draft.choices.pick(arguments).name;
  draft.insert(0, {name + " = " + fmt::format(fmt::runtime(draft.choices.pick(kProducers)), name)});
  return true;
}

// Adds a statement that reads a tensor. If that tensor was a result, it may become an intermediate.
bool other_user(Draft& draft) {
  using namespace odds::statement_mutations;
  const int line = draft.choices.percent(kReaderComesLast) ? draft.lines() : draft.pick_place();
  const std::vector<Rewriter::Tensor> tensors = draft.tensors_before(line);
  if (tensors.empty()) return false;
  const Rewriter::Tensor subject = draft.choices.pick(tensors);
  if (draft.choices.percent(kResultBecomesIntermediate)) std::erase(draft.program.returns, subject.id);
  return insert_generated(draft, line, subject,
                          draft.choices.percent(kReaderIsView) ? Action::View : Action::Compute);
}

bool extra_result(Draft& draft) {
  std::vector<Rewriter::Tensor> tensors = draft.tensors_before(draft.lines());
  std::erase_if(tensors, [&](const Rewriter::Tensor& tensor) { return draft.is_returned(tensor.id); });
  if (!tensors.empty()) draft.program.returns.push_back(draft.choices.pick(tensors).id);
  return !tensors.empty();
}

// Writes to a tensor before, between or after the statements. An intermediate is returned, so that it shows.
bool extra_write(Draft& draft) {
  using namespace odds::statement_mutations;
  const int line = draft.choices.percent(kWriteComesLast) ? draft.lines() : draft.pick_place();
  const std::vector<Rewriter::Tensor> tensors = draft.tensors_before(line);
  if (tensors.empty()) return false;
  const Rewriter::Tensor subject = draft.choices.pick(tensors);
  if (!is_argument(draft, subject.id) && !draft.is_returned(subject.id) &&
      draft.choices.percent(kWrittenIsReturned))
    draft.program.returns.push_back(subject.id);
  return insert_generated(draft, line, subject, Action::Write);
}

}  // namespace conform::mutator
