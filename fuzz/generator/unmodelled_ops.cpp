#include "fuzz/generator/unmodelled_ops.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/eager/encoding.h"
#include "engine/program/parser.h"
#include "fuzz/generator/drafter.h"
#include "fuzz/generator/inputs.h"
#include "fuzz/generator/odds.h"

namespace conform {
namespace {

struct Proposal {
  struct Operand {
    Array value;
    bool needs_values = false;  // Other values may be invalid, as with an index.
  };
  Statement statement;  // Name i is operand i. The statement has no results.
  std::vector<Operand> operands;
};

// Writes and views have the most bugs, and neural network layers are what people compile, so both count
// twice.
int weight_of(const FrameworkOp& op) {
  return op.form != FrameworkOp::Kind::Pure || op.name.starts_with("F.") ? 2 : 1;
}

// Returns nullopt if the framework found no valid arguments, or a case file can't express them.
std::optional<Proposal> read_proposal(const Json& answer, Dialect dialect) {
  if (!answer.contains("line")) return std::nullopt;
  try {
    Proposal proposal;
    Case scope;
    std::vector<std::string>& names = scope.names;
    for (const Json& tensor : answer.at("tensors")) {
      names.push_back(fmt::format("a{}", names.size()));
      proposal.operands.push_back({decode_array(tensor), tensor.at("needs_values")});
    }
    const std::string line = answer["line"];
    Statement& statement = proposal.statement = parse_statement(line, names, {.format = 2});
    // In a case, `x.numel()` is a Python number, though Paddle's op gives a tensor.
    if (is_python_op(statement)) return std::nullopt;
    call_as_written(statement, scope, dialect);
    statement.results.clear();
    return proposal;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

NameId add_channels_last(Workspace& space, const Array& value) {
  const Dims& shape = value.shape;
  const Dims strides = contiguous_strides(shape);
  const NameId base = space.add_input(gather(value, {shape[0], shape[2], shape[3], shape[1]},
                                             {strides[0], strides[2], strides[3], strides[1]}),
                                      true);
  if (base == kNoName) return kNoName;
  return space.add_setup(
      {.op = find_ops("permute").front(), .args = {Arg::of_name(base), Arg::of_ints({0, 3, 1, 2})}});
}

// Chooses the operands for a proposed call.
class OperandChooser {
 public:
  OperandChooser(const Proposal& proposal, Workspace& space, Drafter& drafter, Choices& choices)
      : proposal_(proposal), space_(space), drafter_(drafter), choices_(choices) {}

  // Tries the program's own tensors. This fails if the op doesn't accept their values.
  bool try_with(NameId subject, bool changes_subject) {
    std::vector<NameId> names;
    for (const Proposal::Operand& operand : proposal_.operands) {
      const Array& value = operand.value;
      const Layout* first = names.empty() && subject != kNoName ? &space_.info(subject).layout : nullptr;
      if (first != nullptr && first->dtype == value.dtype && first->shape == value.shape &&
          !operand.needs_values) {
        names.push_back(subject);
      } else if (names.empty() || operand.needs_values ||
                 (value.rank() == 4 && choices_.percent(odds::unmodelled_ops::kNewInput))) {
        names.push_back(new_input(operand));
      } else {
        names.push_back(drafter_.tensor(value.dtype, value.shape).name());
      }
      if (names.back() == kNoName) return false;
      if (names.size() == 1) drafter_.adopt(proposal_.statement, names[0], changes_subject);
    }
    return append(names);
  }

  bool try_with_own_values() {
    std::vector<NameId> names;
    for (const Proposal::Operand& operand : proposal_.operands) {
      if (names.emplace_back(new_input(operand)) == kNoName) return false;
    }
    return append(names);
  }

 private:
  NameId new_input(const Proposal::Operand& operand) {
    if (operand.needs_values) return space_.add_helper(operand.value);
    return operand.value.rank() == 4 && !space_.policy().plain_arguments &&
                   choices_.percent(odds::unmodelled_ops::kChannelsLast)
               ? add_channels_last(space_, operand.value)
               : space_.add_input(operand.value);
  }

  // Compilers usually refuse such a change, so only a few programs may contain one.
  bool is_forbidden_change(const Statement& statement, const Effect& effect) const {
    return mutates_tensor(effect.kind) && !space_.policy().allow_refusals &&
           space_.is_likely_refused(statement, effect);
  }

  bool append(const std::vector<NameId>& names) {
    Statement statement = proposal_.statement;
    for_each_name(statement.args, [&](Arg& arg) { arg.integer = names[arg.name()]; });
    if (statement.out != kNoName) statement.out = names[statement.out];
    const Outcome* outcome = space_.check(statement);
    if (outcome == nullptr || (outcome->results() > 1 && !statement.op->has(kTuple)) ||
        std::ranges::any_of(outcome->effects,
                            [&](const Effect& effect) { return is_forbidden_change(statement, effect); }))
      return false;
    const bool gives_new = outcome->results() > 0 && !mutates_tensor(outcome->effects[0].kind);
    space_.append(std::move(statement), *outcome, gives_new);
    return true;
  }

  const Proposal& proposal_;
  Workspace& space_;
  Drafter& drafter_;
  Choices& choices_;
};

}  // namespace

UnmodelledOpGenerator::UnmodelledOpGenerator(std::shared_ptr<Framework> framework, Dialect dialect,
                                             const Words& only)
    : framework_(std::move(framework)) {
  const std::vector<FrameworkOp>& ops = framework_->ops();
  for (std::size_t i = 0; i < ops.size(); ++i) {
    if (ops[i].left_out.empty() &&
        (only.empty() ? !is_modelled(ops[i], dialect) : only.contains(ops[i].name)))
      weighted_indices_.insert(weighted_indices_.end(), weight_of(ops[i]), i);
  }
}

bool UnmodelledOpGenerator::append(Workspace& space, const Menu& menu, Choices& choices) const {
  if (weighted_indices_.empty()) return false;
  const std::size_t place = choices.pick(weighted_indices_);
  const FrameworkOp& op = framework_->ops()[place];
  const Policy& policy = space.policy();
  if ((op.is_sized_by_data && !policy.data_dependent) ||
      (policy.scope != nullptr && policy.scope->skipped.contains(op.name)))
    return false;

  Drafter drafter(space, menu, choices);
  const bool changes_subject = op.form == FrameworkOp::Kind::InPlace;
  const NameId subject = drafter.any_subject(changes_subject);
  const Layout like =
      subject != kNoName ? space.info(subject).layout : contiguous_layout(policy.dtype, {2, 3});
  const Json question = {{"question", "propose"},
                         {"op", place},
                         {"seed", choices.below(1 << 16)},
                         {"dtype", to_string(like.dtype)},
                         {"shape", std::vector<std::int64_t>(like.shape.begin(), like.shape.end())}};
  const std::optional<Proposal> proposal =
      read_proposal(Json::parse(framework_->answer(question.dump())), space.dialect());
  if (!proposal) return false;
  OperandChooser chooser(*proposal, space, drafter, choices);
  return chooser.try_with(subject, changes_subject) || chooser.try_with_own_values();
}

}  // namespace conform
