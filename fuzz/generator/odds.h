#pragma once

// The part of the generator's policy that is the same for every program. Each number is a percentage. Those
// that are drawn anew for each program are in policy.h, and each construct's share of the programs is in
// constructs.cpp.
namespace conform::odds {

namespace programs {
inline constexpr int kIllegal = 10;  // The default of GeneratorOptions::illegal_percent.
inline constexpr int kAnyDTypeIfLarge = 60;
inline constexpr int kWrittenIsReturned = 25;  // It is added to Policy::returns_more.
// A candidate concentrates on the same memory. The others keep long chains of pure ops possible.
inline constexpr int kConcentrated = 70;
// These two are of the candidates that have a setup or a warm-up call.
inline constexpr int kHasAliasedInputs = 55;
inline constexpr int kHasSlicedInputs = 45;
inline constexpr int kEachInputIsSliced = 50;  // In a candidate that has sliced inputs.
}  // namespace programs

namespace inputs {
inline constexpr int kDetachedAlias = 12;      // Of programs with aliased inputs.
inline constexpr int kSliceOfOtherInput = 50;  // Of the arguments of such programs.
inline constexpr int kLazilySigned = 40;       // A view is a conjugate, or the imaginary part of one.
inline constexpr int kTransposed = 35;         // Otherwise a strided argument is a slice.
inline constexpr int kSwappedInWarmup = 40;    // Otherwise the warm-up call passes one tensor several times.
// Dynamic sizes make an export several times slower, and many programs allow only their own sizes.
inline constexpr int kResizedExample = 15;
inline constexpr int kSmallerExample = 35;  // Of those that are resized.
}  // namespace inputs

namespace shapes {
inline constexpr int kRankZero = 5;
inline constexpr int kMatrix = 45;  // Otherwise any rank from 1 is drawn.
inline constexpr int kSquareMatrix = 25;
inline constexpr int kBroadcastFromRankZero = 20;
inline constexpr int kBroadcastFromSizeOne = 50;  // Otherwise the smaller shape lacks the first dimension.
}  // namespace shapes

namespace values {
// These three share one roll of ten outcomes, so the two percentages must be multiples of 10.
inline constexpr int kPositiveArray = 40;
inline constexpr int kArrayBelowOne = 10;
inline constexpr int kHalvesOneIn = 3;      // Not a percentage: every third outcome gives multiples of 0.5.
inline constexpr int kSpecialElement = 20;  // In a program with special values.
inline constexpr int kUpperExtreme = 50;    // Otherwise an extreme integer is at the lower end of its range.
inline constexpr int kWideElement = 50;     // In an input with wide integers.
inline constexpr int kWideNearPowerOfTwo = 50;
inline constexpr int kNegativeWide = 20;
inline constexpr int kLongArrayOfOneSign = 35;
inline constexpr int kLongArrayIsNegative = 40;  // Of those that have one sign.
inline constexpr int kLongArrayOfFractions = 30;
inline constexpr int kNegativeDivisor = 25;
}  // namespace values

namespace scalars {
inline constexpr int kExtremeInteger = 40;  // In a program with special values.
inline constexpr int kIntegerBesideFloats = 50;
inline constexpr int kSpecialFloat = 15;  // In a program with special values.
inline constexpr int kHalved = 50;
}  // namespace scalars

namespace statements {
inline constexpr int kViewBesideNamedOps = 25;  // If --op names the ops.
inline constexpr int kShapeDependsOnData = 60;  // In a program that allows it.
inline constexpr int kUnpackedList = 50;        // As in `x.view(2, 3)`.
inline constexpr int kResultOfWriteIsNamed = 12;
inline constexpr int kNoOpIsView = 65;  // Otherwise it is a computation.
}  // namespace statements

// How a statement's first tensor operand is chosen. The ways are tried in this order.
namespace subjects {
inline constexpr int kInLastWrittenMemory = 35;
inline constexpr int kDestinationHasViews = 40;
inline constexpr int kMayBeTinyOrHelper = 25;
inline constexpr int kSkipsExistingTensors = 3;
inline constexpr int kNewArgument = 30;  // Otherwise a draft that has found no subject is dropped.
}  // namespace subjects

namespace operands {
inline constexpr int kOfAnyAge = 50;  // Otherwise the search starts at one of the two newest tensors.
inline constexpr int kMayBeSubject = 25;
inline constexpr int kPrefersNonPointwise = 50;  // Of the computations that are added to make an operand.
// These three are of the operands that are computed from the destination's memory.
inline constexpr int kFromAnyAlias = 30;  // Otherwise it starts from the destination itself.
inline constexpr int kRearranged = 70;
inline constexpr int kThroughNoOp = 15;
}  // namespace operands

namespace illegal {
inline constexpr int kRejectedDType = 50;   // The new dtype is one that the op is known to reject.
inline constexpr int kExtraDimension = 30;  // Otherwise one dimension grows.
inline constexpr int kIndexTooLow = 30;     // Otherwise it is too high.
}  // namespace illegal

namespace unmodelled_ops {
// Both are of the operands of rank 4.
inline constexpr int kNewInput = 30;
inline constexpr int kChannelsLast = 50;
}  // namespace unmodelled_ops

namespace custom_ops {
inline constexpr int kOneParameter = 30;
inline constexpr int kReadsOtherParameter = 40;  // Of the writes of an op that writes all its parameters.
inline constexpr int kUpdateBeforeReading = 50;
inline constexpr int kReturnsResult = 25;
inline constexpr int kSubjectIsView = 35;
inline constexpr int kSubjectComesLast = 25;
// These three share one roll. In the remaining cases an operand is any tensor of the subject's shape.
inline constexpr int kOperandIsSubject = 8;
inline constexpr int kOperandSharesMemory = 30;
inline constexpr int kOperandIsClone = 17;
}  // namespace custom_ops

namespace gradients {
inline constexpr int kArgumentIsUpdated = 30;
inline constexpr int kUpdateComesLast = 60;
inline constexpr int kInputIsLeaf = 70;
inline constexpr int kWrittenInputIsLeaf = 60;
inline constexpr int kLeafItselfIsWritten = 30;  // Otherwise a copy of it is.
inline constexpr int kFunctionCopiesLeaf = 45;   // Otherwise the caller does.
inline constexpr int kProductWithWeight = 45;
inline constexpr int kProductFollowsOperand = 60;  // Otherwise it is the last statement.
inline constexpr int kProductReplacesResult = 70;
inline constexpr int kDetachedIntermediate = 12;
inline constexpr int kAutogradFunction = 12;
inline constexpr int kAliasIsReturned = 20;
inline constexpr int kHasOptionalNoGrad = 25;      // Statements that don't need no_grad may get it too.
inline constexpr int kEachStatementInNoGrad = 25;  // In such a program.
inline constexpr int kWriteAfterCall = 25;
inline constexpr int kLateWriteToResult = 40;  // Otherwise the write after the call goes to an argument.
inline constexpr int kLateWriteInNoGrad = 15;  // Of those that don't need it.
inline constexpr int kEarlierCall = 10;
}  // namespace gradients

namespace autograd_functions {
inline constexpr int kMarksDirty = 60;
inline constexpr int kSavesTensor = 50;
inline constexpr int kSavesArgument = 50;  // Otherwise it saves its result.
inline constexpr int kBackwardWritesSaved = 30;
inline constexpr int kResultIsIgnored = 40;  // Of those that mark their argument dirty.
}  // namespace autograd_functions

namespace python_numbers {
inline constexpr int kOnlyOneConstant = 55;  // Otherwise two constants are replaced.
inline constexpr int kFromItem = 20;
inline constexpr int kItemMayBreakGraph = 50;
inline constexpr int kItemIsFloat = 40;
inline constexpr int kFromArgument = 45;  // Otherwise the number comes from a tensor's layout.
inline constexpr int kArgumentIsFloat = 50;
inline constexpr int kArgumentIsReused = 60;
inline constexpr int kDynamicShapes = 75;
inline constexpr int kFromNumel = 12;
inline constexpr int kFromStride = 15;  // Otherwise it comes from a size.
inline constexpr int kFirstArithmetic = 55;
inline constexpr int kTruthTest = 25;
inline constexpr int kCast = 35;
inline constexpr int kSecondArithmetic = 25;
inline constexpr int kCastBackToInt = 50;  // Where an integer constant could become another kind of number.
}  // namespace python_numbers

namespace branches {
inline constexpr int kLoop = 50;  // Otherwise the block is a branch.
inline constexpr int kInitialValueIsClone = 40;
inline constexpr int kBranchOnTensor = 50;  // Otherwise it is on a Python number.
inline constexpr int kNoElse = 50;
inline constexpr int kElseDoublesResult = 60;  // Otherwise it clones the result.
inline constexpr int kForLoop = 55;            // Otherwise it is a while loop.
// These two share one roll. In the remaining cases a for loop's count is a tensor's value.
inline constexpr int kCountIsConstant = 45;
inline constexpr int kCountIsComputed = 35;
inline constexpr int kWhileOnTensor = 65;     // In Paddle.
inline constexpr int kCounterIsRebound = 50;  // `i = i + 1`, and otherwise `i += 1`.
}  // namespace branches

namespace argument_mutations {
inline constexpr int kAdjacentPosition = 30;  // An axis or an index changes by 1, and isn't drawn anew.
inline constexpr int kSwappedPositions = 60;  // Two axes, sizes or indices of one call change places.
inline constexpr int kScaledFloat = 30;       // Otherwise it is drawn anew.
}  // namespace argument_mutations

namespace call_mutations {
inline constexpr int kEarlierCallIsResized = 75;
inline constexpr int kGradientsFromGenerator = 40;  // Otherwise inputs only become leaves.
inline constexpr int kEachInputIsLeaf = 75;
}  // namespace call_mutations

namespace data_mutations {
inline constexpr int kUnrelatedDType = 15;  // Otherwise integers stay integers, and floats stay floats.
inline constexpr int kKeepsDTypeLiterals = 50;
inline constexpr int kFirstRowOfZeros = 20;
inline constexpr int kNegativeIndices = 25;
inline constexpr int kDistinctIndices = 70;
}  // namespace data_mutations

namespace memory_mutations {
// These two share one roll. In the remaining cases an input becomes a permuted view.
inline constexpr int kExpandedView = 15;
inline constexpr int kSlicedView = 45;
inline constexpr int kSliceOfLastDimension = 50;  // Otherwise any dimension is drawn.
inline constexpr int kFunctionTakesView = 35;     // Otherwise the caller does.
inline constexpr int kInputsAreMerged = 30;       // Otherwise they become views of one tensor.
}  // namespace memory_mutations

namespace shape_mutations {
inline constexpr int kSizeOfOtherDimension = 20;
inline constexpr int kScalesMultiples = 30;
inline constexpr int kResizesIntegerLists = 75;
inline constexpr int kResizesOtherIntegers = 25;  // Single integers and subscripts, as well as the lists.
inline constexpr int kSeparatesEqualSizes = 70;
inline constexpr int kAllInputsOfRank = 70;      // Otherwise only one input changes its rank.
inline constexpr int kBroadcastToOwnShape = 30;  // Otherwise the input broadcasts to the shape of a result.
inline constexpr int kSmallerThanResult = 60;
}  // namespace shape_mutations

namespace statement_mutations {
inline constexpr int kReaderComesLast = 60;
inline constexpr int kReaderIsView = 30;
inline constexpr int kResultBecomesIntermediate = 50;
inline constexpr int kWriteComesLast = 30;
inline constexpr int kWrittenIsReturned = 60;
}  // namespace statement_mutations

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

namespace model_blocks {
inline constexpr int kFromPattern = 60;  // On a target that lists its rewrite patterns.
inline constexpr int kMutatedPattern = 40;
inline constexpr int kMutatedLayers = 70;
inline constexpr int kSecondLayer = 35;
inline constexpr int kAnyFloat = 25;  // Otherwise the dtype is float32.
inline constexpr int kOptimizer = 15;
inline constexpr int kRotary = 35;
inline constexpr int kCache = 40;
inline constexpr int kBias = 60;
inline constexpr int kResidual = 40;
inline constexpr int kVariant = 50;  // Each choice between two usual ways to write a layer.
}  // namespace model_blocks

}  // namespace conform::odds
