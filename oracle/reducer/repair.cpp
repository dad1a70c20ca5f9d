#include "oracle/reducer/repair.h"

#include <algorithm>

#include "engine/program/verifier.h"
#include "engine/tensor/data_rule.h"
#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

using Repair = std::function<void(Case&)>;
using Type = Parameter::Type;

constexpr int kMostRepairs = 4;
constexpr int kMostLiterals = 16;

// The number of the statement at which the engine stopped, or -1.
int stopped_at(const Case& program, const Reference& reference) {
  if (reference.status == Reference::Status::Defined || reference.statement < 0) return -1;
  return reference.statement + first_statement(program, reference.phase);
}

// Proposes replacements for whole lists of sizes or dimensions, to suit an operand of this shape.
void repair_lists(const Statement& statement, int index, const Dims& shape, std::vector<Repair>& repairs) {
  for (std::size_t at = 0; at < statement.args.size(); ++at) {
    const Arg& arg = statement.args[at];
    if (!arg.is(Arg::Kind::List)) continue;
    const auto offer = [&](const std::vector<Arg>& items) {
      repairs.emplace_back([=](Case& program) { statement_at(program, index).args[at].items = items; });
    };
    for (int i = 0; arg.items.size() > 1 && i < std::min<int>(std::ssize(arg.items), kMostLiterals); ++i) {
      std::vector<Arg> items = arg.items;
      items.erase(items.begin() + i);
      offer(items);
    }
    const Type type = statement.op->parameters[at].type;
    if (type == Type::Ints) {
      for (const Dims& sizes : {shape, Dims{numel(shape)}}) offer(Arg::of_ints(sizes).items);
    } else if (type == Type::Dims) {
      Dims reversed;
      for (int dim = shape.size() - 1; dim >= 0; --dim) reversed.push_back(dim);
      offer(Arg::of_ints(reversed).items);
    }
  }
}

void repair_numbers(const Statement& statement, int index, std::vector<Repair>& repairs) {
  const std::vector<Literal> literals = literals_of(statement);
  for (int at = 0; at < std::min<int>(std::ssize(literals), kMostLiterals); ++at) {
    if (!literals[at].is_position()) continue;
    for (const int number : {1, 0, 2, -1}) {
      // An empty tensor can't show a wrong value.
      if (number == 0 && literals[at].type == Type::Ints) continue;
      repairs.emplace_back(
          [=](Case& program) { set_literal(statement_at(program, index), at, Arg::of_int(number)); });
    }
  }
  for (const int limit : {2, 1, 0}) {
    repairs.emplace_back([=](Case& program) {
      for_each_literal(statement_at(program, index), [&](Arg& arg, Type type) {
        if (!Literal{arg, type}.is_position()) return;
        arg.integer =
            std::clamp<std::int64_t>(arg.integer, -1, type == Type::Dim ? std::max(limit - 1, 0) : limit);
      });
    });
  }
}

// Operands are only ever made smaller. Otherwise a repair could undo the work of a pass.
void repair_operands(const Case& program, int index, const Dims& subject, std::vector<Repair>& repairs) {
  for (const NameId name : operands_of(statement_at(program, index))) {
    const auto input = std::ranges::find(program.inputs, name, &Input::name);
    if (input == program.inputs.end() || input->is_number) continue;
    const Array& value = input->value;
    const bool value_has_rule = rule_of(value) != nullptr;
    const auto offer = [&](const Array& array) {
      repairs.emplace_back(
          [=](Case& next) { *input_value(next, name) = value_has_rule ? without_long_list(array) : array; });
    };
    std::vector<Dims> shapes = {value.shape, Dims::filled(value.rank(), 1), Dims{1}};
    if (subject.size() <= value.rank()) shapes.insert(shapes.begin() + 1, subject);
    for (const Dims& shape : shapes) {
      if (numel(shape) > value.numel() || shape.size() > value.rank()) continue;
      offer({value.dtype, shape, {value.data.begin(), value.data.begin() + numel(shape)}});
      if (category(value.dtype) != Category::Integer) continue;
      offer(counting(value.dtype, shape, 0));
      // An index into a dimension that has shrunk should still reach all of it.
      for (const std::int64_t size : value_has_rule ? subject : Dims()) {
        if (size > 0 && in_range(value.dtype, size))
          offer(array_by_rule(value.dtype, shape, shuffled_cycle(0, size - 1, 0)));
      }
      offer({value.dtype, shape, std::vector<Number>(numel(shape))});
    }
  }
}

std::vector<Repair> repairs_for(const Case& program, int index, Dialect dialect) {
  const Statement& statement = statement_at(program, index);
  const std::vector<NameId> operands = operands_of(statement);
  const Analysis analysis(program, dialect, true);
  const Array* subject = operands.empty() ? nullptr : analysis.before(index, operands[0]);
  const Dims shape = subject != nullptr ? subject->shape : Dims{1};
  std::vector<Repair> repairs;
  repair_numbers(statement, index, repairs);
  repair_lists(statement, index, shape, repairs);
  repair_operands(program, index, shape, repairs);
  return repairs;
}

}  // namespace

void repair(Case& program, Reference& reference, Dialect dialect,
            const std::function<bool(const Reference&)>& wanted) {
  for (int round = 0; round < kMostRepairs && !wanted(reference); ++round) {
    const int index = stopped_at(program, reference);
    if (index < 0) return;
    const bool helped = std::ranges::any_of(repairs_for(program, index, dialect), [&](const Repair& change) {
      Case repaired = program;
      change(repaired);
      if (signature_problem(statement_at(repaired, index), repaired.names)) return false;
      Reference result = evaluate(repaired, dialect);
      if (!wanted(result) && stopped_at(repaired, result) <= index) return false;
      program = std::move(repaired);
      reference = std::move(result);
      return true;
    });
    if (!helped) return;
  }
}

}  // namespace conform::reducer
