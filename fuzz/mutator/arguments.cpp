// Mutations of the arguments of one statement.

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "engine/eager/encoding.h"
#include "engine/eager/framework.h"
#include "engine/program/parser.h"
#include "engine/program/printer.h"
#include "fuzz/generator/values.h"
#include "fuzz/mutator/mutation.h"
#include "oracle/reducer/editing.h"

namespace conform::mutator {
namespace {

using Type = Parameter::Type;

Arg other_literal(Draft& draft, const reducer::Literal& literal) {
  using namespace odds::argument_mutations;
  const Arg& arg = literal.arg;
  if (literal.is_position())
    return Arg::of_int(draft.choices.percent(kAdjacentPosition)
                           ? arg.integer + draft.choices.pick(std::array{-1, 1})
                           : draft.choices.between(-3, 3));
  if (arg.is(Arg::Kind::Bool)) return Arg::of_bool(arg.integer == 0);
  if (arg.is(Arg::Kind::DType)) return Arg::of_dtype(draw_dtype(draft.choices, draft.dialect));
  if (arg.is(Arg::Kind::Float) && draft.choices.percent(kScaledFloat))
    return Arg::of_float(arg.real * draft.choices.pick(std::array{-1.0, 0.5, 2.0, 10.0}));
  return draw_scalar(draft.choices, {}, DType::Float32);
}

bool change_literal(Draft& draft, bool position) {
  std::vector<std::pair<int, int>> places;
  for (int line = 0; line < draft.lines(); ++line) {
    const std::vector<reducer::Literal> literals = reducer::literals_of(draft.program.body[line]);
    for (int at = 0; at < std::ssize(literals); ++at) {
      if (literals[at].is_position() == position) places.emplace_back(line, at);
    }
  }
  if (places.empty()) return false;
  const auto [line, at] = draft.choices.pick(places);
  Statement& statement = draft.program.body[line];
  const std::vector<reducer::Literal> literals = reducer::literals_of(statement);
  // A permutation stays valid only if two of its items are swapped.
  const int other = draft.choices.below(static_cast<int>(literals.size()));
  if (position && literals[other].is_position() && literals[other].arg.integer != literals[at].arg.integer &&
      draft.choices.percent(odds::argument_mutations::kSwappedPositions)) {
    reducer::set_literal(statement, at, literals[other].arg);
    reducer::set_literal(statement, other, literals[at].arg);
  } else {
    reducer::set_literal(statement, at, other_literal(draft, literals[at]));
  }
  return true;
}

// Only the framework knows the parameters of an unmodelled op. See conform_worker/proposals.py.
bool add_keyword_from_framework(Draft& draft, int line) {
  const Statement statement = draft.program.body[line];
  const std::vector<NameId> operands = operands_of(statement);
  const int index = first_statement(draft.program, Step::Phase::Call) + line;
  const Array* first = operands.empty() ? nullptr : draft.analysis.before(index, operands[0]);
  std::string text = print_statement(statement, draft.program.names);
  if (first == nullptr || !draft.program.framework || !text.ends_with(')')) return false;
  const Json question = {{"question", "keyword"},
                         {"name", callee_name(statement)},
                         {"seed", draft.choices.below(1 << 16)},
                         {"dtype", to_string(first->dtype)},
                         {"shape", std::vector<std::int64_t>(first->shape.begin(), first->shape.end())}};
  const Json answer = Json::parse(draft.program.framework->answer(question.dump()));
  if (!answer.contains("keyword")) return false;
  const std::string value = answer.contains("tensor")
                                ? draft.add_argument({.value = decode_array(answer["tensor"])})
                                : answer["value"].get<std::string>();
  text.pop_back();
  text +=
      fmt::format("{}{}={})", text.ends_with('(') ? "" : ", ", answer["keyword"].get<std::string>(), value);
  reducer::replace_statement(draft.program, index,
                             parse_statement(text, draft.program.names, {.format = 2, .uses_table = false}));
  return true;
}

}  // namespace

bool constants(Draft& draft) { return change_literal(draft, false); }
bool axes(Draft& draft) { return change_literal(draft, true); }

// Passes an argument that the statement leaves at its default, which a pattern can easily overlook.
bool optional_argument(Draft& draft) {
  const int line = draft.choices.below(draft.lines());
  Statement& statement = draft.program.body[line];
  if (statement.op->unmodelled) return add_keyword_from_framework(draft, line);
  const int at = draft.choices.below(static_cast<int>(statement.args.size()));
  if (!statement.args[at].is(Arg::Kind::Absent)) return false;
  const Parameter& parameter = statement.op->parameters[at];
  const Arg usual = !parameter.default_value.is(Arg::Kind::None) ? parameter.default_value
                    : parameter.type == Type::DType              ? Arg::of_dtype(DType::Float32)
                                                                 : Arg::of_int(0);
  statement.args[at] = other_literal(draft, {usual, parameter.type});
  statement.args[at].by_keyword = true;
  if (statement.spelling == Spelling::Operator) statement.spelling = Spelling::Method;
  return true;
}

bool operand_order(Draft& draft) {
  std::vector<Arg*> operands;
  for_each_name(draft.program.body[draft.choices.below(draft.lines())].args, [&](Arg& arg) {
    if (arg.is_tensor()) operands.push_back(&arg);
  });
  if (operands.size() < 2) return false;
  Arg* first = draft.choices.pick(operands);
  std::erase(operands, first);
  std::swap(first->integer, draft.choices.pick(operands)->integer);
  return true;
}

}  // namespace conform::mutator
