#include "fuzz/generator/custom_ops.h"

#include <fmt/core.h>

#include <array>

#include "engine/program/parser.h"
#include "fuzz/generator/drafter.h"
#include "fuzz/generator/odds.h"

namespace conform {
namespace {

// {0} is written, and {1} is another argument.
constexpr auto kUpdates =
    std::to_array<std::string_view>({"{0}.add_(1)", "{0}.mul_(2)", "{0}[0] = 7", "{0}.neg_()"});
constexpr auto kTransfers = std::to_array<std::string_view>(
    {"{0}.copy_({1})", "{0}.add_({1})", "{0}[0] = {1}[-1]", "{0}.copy_({1} * 2)"});

std::shared_ptr<const CustomOp> draw_definition(Choices& choices) {
  using namespace odds::custom_ops;
  const std::vector<std::string> all = {"p", "q", "r"};
  const int count = choices.percent(kOneParameter) ? 1 : choices.between(2, 3);
  const std::vector<std::string> args(all.begin(), all.begin() + count);
  const std::vector<std::string> writes(all.begin(), all.begin() + choices.between(1, count));
  std::vector<std::string> lines;
  for (int written = 0; written < std::ssize(writes); ++written) {
    const auto add = [&](const auto& forms) {
      const std::string& other = args[(written + 1 + choices.below(std::max(count - 1, 1))) % count];
      lines.push_back(fmt::format(fmt::runtime(choices.pick(forms)), args[written], other));
    };
    // If the op reads after it has written, its result shows whether an argument was a clone or an alias.
    const bool transfers = count > 1 && (std::ssize(writes) < count || choices.percent(kReadsOtherParameter));
    if (!transfers || choices.percent(kUpdateBeforeReading)) add(kUpdates);
    if (transfers) add(kTransfers);
  }
  if (choices.percent(kReturnsResult))
    lines.push_back(fmt::format("return {} * 2", args[choices.below(count)]));
  return named_by_definition(*parse_custom_op("draft", {args, writes, lines}));
}

NameId draw_operand(Drafter& drafter, Workspace& space, Choices& choices, NameId subject) {
  using namespace odds::custom_ops;
  const Layout layout = space.info(subject).layout;
  const int roll = choices.below(100);
  if (roll < kOperandIsSubject) return subject;
  if (roll < kOperandIsSubject + kOperandSharesMemory) return drafter.neighbour(layout.shape);
  if (roll >= kOperandIsSubject + kOperandSharesMemory + kOperandIsClone)
    return drafter.tensor(layout.dtype, layout.shape).name();
  Statement clone{.op = find_ops("clone").front(), .args = {Arg::of_name(subject)}};
  const Outcome* outcome = space.check(clone);
  return outcome == nullptr ? kNoName : space.append(std::move(clone), *outcome, true);
}

}  // namespace

bool append_custom_op(Workspace& space, const Menu& menu, Choices& choices) {
  using namespace odds::custom_ops;
  Drafter drafter(space, menu, choices);
  NameId subject = drafter.any_subject(true);
  if (subject == kNoName) return false;
  if (choices.percent(kSubjectIsView) && drafter.draft(Action::View, subject) && drafter.append())
    subject = space.variables().back().name;

  const std::shared_ptr<const CustomOp> op = draw_definition(choices);
  std::vector<NameId> operands(op->function.args.size(), subject);
  drafter.adopt(call_of_custom_op(op, operands, {}, space.program().names), subject, true);
  for (std::size_t i = 1; i < operands.size(); ++i) {
    operands[i] = draw_operand(drafter, space, choices, subject);
    if (operands[i] == kNoName) return false;
  }
  if (choices.percent(kSubjectComesLast)) std::swap(operands.front(), operands.back());
  Statement statement = call_of_custom_op(op, operands, {}, space.program().names);
  const Outcome* outcome = space.check(statement);
  if (outcome != nullptr) space.append(std::move(statement), *outcome, true);
  return outcome != nullptr;
}

}  // namespace conform
