// Makes a program raise and go on: either the function catches the error, or its caller does and calls again.

#include <fmt/core.h>

#include <algorithm>

#include "engine/eager/reference.h"
#include "engine/program/names.h"
#include "engine/program/printer.h"
#include "engine/program/verifier.h"
#include "fuzz/generator/rewriter.h"
#include "fuzz/generator/values.h"

namespace conform {
namespace {

constexpr int kTriesToBreak = 6;
constexpr std::int64_t kOutOfRange = 7;

void find_integers(std::vector<Arg>& args, std::vector<Arg*>& found) {
  for (Arg& arg : args) {
    if (arg.is(Arg::Kind::Int)) found.push_back(&arg);
    find_integers(arg.items, found);
  }
}

// Changes an integer or an operand of the statement at random.
void damage(Statement& statement, const std::vector<Rewriter::Tensor>& tensors, Rewriter& rewriter) {
  std::vector<Arg*> places;
  if (rewriter.choices.percent(odds::exceptions::kBrokenLiteral)) find_integers(statement.args, places);
  if (!places.empty()) {
    rewriter.choices.pick(places)->integer += kOutOfRange;
    return;
  }
  for_each_name(statement.args, [&](Arg& arg) {
    if (arg.is_tensor()) places.push_back(&arg);
  });
  if (!places.empty() && !tensors.empty())
    rewriter.choices.pick(places)->integer = rewriter.choices.pick(tensors).id;
}

std::optional<Statement> illegal_copy_of(int line, Rewriter& rewriter) {
  const std::vector<Rewriter::Tensor> tensors = rewriter.tensors_before(line);
  for (int tries = 0; tries < kTriesToBreak; ++tries) {
    Case damaged = rewriter.program;
    damage(damaged.body[line], tensors, rewriter);
    if (verify(damaged)) continue;
    const Reference reference = evaluate(damaged, rewriter.dialect);
    if (reference.status == Reference::Status::Illegal && reference.statement == line)
      return damaged.body[line];
  }
  return std::nullopt;
}

// The handler has the legal statement, as a fallback would.
bool add_try(Rewriter& rewriter) {
  using namespace odds::exceptions;
  Choices& choices = rewriter.choices;
  rewriter.analyze();
  const int line = choices.below(rewriter.lines());
  const Statement& legal = rewriter.program.body[line];
  if (!is_top_level_tensor_op(legal)) return false;
  const std::optional<Statement> tried =
      choices.percent(kNothingRaises) ? legal : illegal_copy_of(line, rewriter);
  if (!tried) return false;
  std::vector<std::string> text = {"try:", "    " + print_statement(*tried, rewriter.program.names),
                                   "except Exception:", rewriter.text_of(line, line + 1, 4).at(0)};
  if (choices.percent(kWriteInTry)) {
    // The counter shows which of the writes around the statement happened.
    const std::string counter =
        rewriter.add_argument({.value = draw_array(choices, {}, DType::Float32, {2})});
    text.insert(text.begin() + 2, fmt::format("    {}[1] = 20", counter));
    text.insert(text.begin() + 1, fmt::format("    {}[0] = 10", counter));
  }
  rewriter.replace(line, line + 1, text);
  if (rewriter.target.can_break_graph && choices.percent(kGraphMayBreak)) rewriter.program.fullgraph = false;
  return true;
}

// Adds a statement with a new argument, for which one warm-up call passes a bad index or a bad shape.
bool add_raising_call(Rewriter& rewriter) {
  using namespace odds::exceptions;
  Case& program = rewriter.program;
  Choices& choices = rewriter.choices;
  rewriter.analyze();
  const int line = choices.percent(kRaisesFirst) ? 0 : rewriter.pick_place();
  const std::optional<Rewriter::Tensor> tensor = rewriter.pick_float(rewriter.tensors_before(line));
  if (!tensor || tensor->value.rank() == 0) return false;
  const bool by_index = choices.percent(kByIndex);
  const Dims& shape = tensor->value.shape;
  const auto operand = [&](std::int64_t excess) {
    return by_index ? Array{DType::Int64, {1}, {Number::of_integer(shape[0] - 1 + excess)}}
                    : draw_array(choices, {}, tensor->value.dtype, {shape.back() + excess});
  };
  if (program.warmup.empty() && choices.percent(kGoodCallFirst)) program.warmup.push_back(program.args);
  const std::string good = rewriter.add_argument({.value = operand(0)});
  const NameId bad = intern(rewriter.new_name('w'), program.names);
  program.inputs.push_back({.name = bad, .value = operand(kOutOfRange)});
  program.warmup.emplace_back(program.args).back() = bad;
  const std::string result = rewriter.new_name('t');
  rewriter.insert(line, {fmt::format(fmt::runtime(by_index ? "{} = {}.index_select(0, {})" : "{} = {} + {}"),
                                     result, tensor->name, good)});
  rewriter.add_result(result);
  program.settings.catches = true;
  return true;
}

}  // namespace

bool add_exception(Rewriter& rewriter) {
  return rewriter.choices.percent(odds::exceptions::kRaisingCall) ? add_raising_call(rewriter)
                                                                  : add_try(rewriter);
}

}  // namespace conform
