#pragma once

// The part of the generator's policy that is the same for every program. Each number is a percentage. Those
// that are drawn anew for each program are in policy.h, and each construct's share of the programs is in
// constructs.cpp.
namespace conform::odds {

namespace graph_breaks {
inline constexpr int kSecondBreak = 25;
}  // namespace graph_breaks

namespace state {
inline constexpr int kEarlierCall = 30;
inline constexpr int kEachArgument = 65;
}  // namespace state

namespace autocast {
inline constexpr int kFloat16 = 25;        // Otherwise the dtype is bfloat16.
inline constexpr int kExplicitCasts = 15;  // The program casts by itself, in place of autocast.
inline constexpr int kSecondProduct = 40;
inline constexpr int kProductIsUsed = 60;  // Later statements use it in place of its operand.
inline constexpr int kAroundCall = 40;
inline constexpr int kNestedRegion = 45;
inline constexpr int kSwitchedOff = 70;  // Of a region inside one in which autocast is on.
}  // namespace autocast

namespace checkpointing {
inline constexpr int kActivation = 70;  // An op is added whose backward needs a saved tensor.
inline constexpr int kMemoryBudget = 35;
inline constexpr int kRegionBesideBudget = 30;
inline constexpr int kNestedRegion = 15;
}  // namespace checkpointing

namespace randomness {
inline constexpr int kPinned = 60;
inline constexpr int kFill = 35;  // The draw is written into a tensor or a view of one.
inline constexpr int kFillOfView = 50;
inline constexpr int kDrawIsUsed = 60;  // Later statements use a pinned draw.
inline constexpr int kAnotherDraw = 45;
inline constexpr int kSameDrawAgain = 50;
inline constexpr int kEarlierCall = 25;
}  // namespace randomness

namespace hooks {
inline constexpr int kOnModule = 20;
inline constexpr int kByCaller = 25;
inline constexpr int kBetweenCalls = 60;  // Of those that the caller adds.
inline constexpr int kRetained = 15;      // The tensor retains its gradient, in place of getting a hook.
inline constexpr int kSecondHook = 50;
inline constexpr int kGraphMayBreak = 70;
}  // namespace hooks

namespace transforms {
inline constexpr int kSquaredResult = 40;
}  // namespace transforms

namespace exceptions {
inline constexpr int kRaisingCall = 40;  // Otherwise the function catches the error itself.
inline constexpr int kRaisesFirst = 70;  // The call raises before it has written anything.
inline constexpr int kByIndex = 50;      // It raises because of an index, and not because of a shape.
inline constexpr int kGoodCallFirst = 50;
inline constexpr int kNothingRaises = 15;
inline constexpr int kBrokenLiteral = 50;  // Otherwise an operand is replaced.
inline constexpr int kWriteInTry = 50;
inline constexpr int kGraphMayBreak = 60;
}  // namespace exceptions

}  // namespace conform::odds
