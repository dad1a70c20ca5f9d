// Simplifies calls: the usual spelling, no optional arguments, shorter lists and smaller numbers.

#include <utility>

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

using Type = Parameter::Type;

// The numbers to try in place of a literal, the simplest first.
std::vector<std::int64_t> simple_numbers(Type type) {
  if (type == Type::Ints) return {1, 2};  // Mostly sizes and strides.
  if (type == Type::Operand || type == Type::Scalar || type == Type::Data) return {1, 2, 0};
  return {0, 1, 2};
}

void use_usual_spelling(Statement& statement, Dialect dialect) {
  bool positional = true;
  for (std::size_t i = 0; i < statement.args.size(); ++i) {
    positional =
        positional && !statement.args[i].is(Arg::Kind::Absent) && !statement.op->parameters[i].keyword_only;
    if (positional) statement.args[i].by_keyword = false;
  }
  const bool has_method = (statement.op->in(dialect).calls & call_of(statement.form, Spelling::Method)) != 0;
  if (statement.spelling == Spelling::Function && has_method) statement.spelling = Spelling::Method;
}

void drop_argument(Statement& statement, std::size_t at) {
  statement.args[at] = {};
  for (std::size_t i = at + 1; i < statement.args.size(); ++i) {
    Arg& later = statement.args[i];
    later.by_keyword = !later.is(Arg::Kind::Absent);
    if (later.brackets == Arg::Brackets::Bare) later.brackets = Arg::Brackets::Square;
  }
}

void shorten_lists(const Statement& statement, int index, Edits& edits) {
  for (std::size_t at = 0; at < statement.args.size(); ++at) {
    const Arg& list = statement.args[at];
    if (!list.is(Arg::Kind::List)) continue;
    for (auto item = std::ssize(list.items) - 1; item >= 0; --item) {
      const auto edit = [&edits, index, at](auto change) {
        edits.emplace_back([=](Draft& next) { change(statement_at(next.program, index).args[at].items); });
      };
      if (list.items.size() > 1) edit([item](std::vector<Arg>& items) { items.erase(items.begin() + item); });
      if (!list.items[item].is(Arg::Kind::Slice)) continue;
      for (int bound = 0; bound < 3; ++bound) {
        edit([item, bound](std::vector<Arg>& items) { items[item].items[bound] = {}; });
      }
    }
  }
}

void lower_numbers(const Statement& statement, int index, Edits& edits) {
  const std::vector<Literal> literals = literals_of(statement);
  for (int at = 0; at < std::ssize(literals); ++at) {
    const auto& [arg, type] = literals[at];
    if (!arg.is(Arg::Kind::Int) && !arg.is(Arg::Kind::Float)) continue;
    const bool real = arg.is(Arg::Kind::Float);
    std::vector<std::int64_t> numbers = simple_numbers(type);
    // A wide integer may have to stay wide, but a nearer end still makes a range shorter.
    if (!real && arg.integer / kMaxElements != 0)
      numbers.insert(numbers.end(), {arg.integer / 16, arg.integer / 2});
    for (const std::int64_t number : numbers) {
      if (real ? arg.real == static_cast<double>(number) : arg.integer == number) break;
      // A size of -1 is already as simple as possible.
      if (type == Type::Ints && arg.integer < number) break;
      const Arg value = real ? Arg::of_float(static_cast<double>(number)) : Arg::of_int(number);
      edits.emplace_back([=](Draft& next) { set_literal(statement_at(next.program, index), at, value); });
    }
  }
}

}  // namespace

Edits arguments(const Draft& draft, const Analysis& analysis) {
  Edits edits;
  for (int i = 0; i < statement_count(draft.program); ++i) {
    const Statement& statement = statement_at(draft.program, i);
    edits.emplace_back([&analysis, i](Draft& next) {
      use_usual_spelling(statement_at(next.program, i), analysis.dialect());
    });
    for (std::size_t at = 0; at < statement.args.size(); ++at) {
      if (statement.args[at].is(Arg::Kind::Absent)) continue;
      if (statement.op->parameters[at].default_value.is(Arg::Kind::Absent)) continue;
      edits.emplace_back([i, at](Draft& next) { drop_argument(statement_at(next.program, i), at); });
    }
    shorten_lists(statement, i, edits);
    lower_numbers(statement, i, edits);
    if (!analysis.action(i).changes.empty() && analysis.action(i).returns_destination &&
        !statement.results.empty()) {
      edits.emplace_back([&analysis, i](Draft& next) {
        const std::vector<NameId> results = std::exchange(statement_at(next.program, i).results, {});
        replace_uses(next, results[0], analysis.action(i).changes[0]);
      });
    }
  }
  return edits;
}

}  // namespace conform::reducer
