#pragma once

#include <cstddef>
#include <cstdint>

namespace conform {

// Limits on the size of a case. The manual lists them too.
inline constexpr int kMaxRank = 12;
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 21;
inline constexpr std::int64_t kMaxTotalElements = 4 * kMaxElements;  // So that no case exhausts memory.
inline constexpr std::int64_t kMaxAccesses = std::int64_t{1} << 28;  // Total element reads and writes.
inline constexpr std::size_t kMaxFileBytes = std::size_t{32} << 20;
inline constexpr std::size_t kMaxNesting = 64;  // Applies to JSON and to brackets in a line.
inline constexpr std::size_t kMaxKeys = 1000;   // Per JSON object, which also limits the number of inputs.
inline constexpr std::size_t kMaxLines = 2000;  // In each of `setup`, `program` and `after`.
inline constexpr std::size_t kMaxLineBytes = 100'000;
inline constexpr std::size_t kMaxNames = 10'000;
inline constexpr std::size_t kMaxWarmups = 100;
inline constexpr int kMaxThreads = 64;
inline constexpr std::size_t kMaxBlockDepth = 16;
inline constexpr std::size_t kMaxTransforms = 4;      // Of one custom op.
inline constexpr std::size_t kMaxRandomDraws = 64;    // Over all calls.
inline constexpr int kMaxStatementsInLoops = 20'000;  // Executed per call, so that every loop ends.

}  // namespace conform
