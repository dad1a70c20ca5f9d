#pragma once

#include <cstddef>
#include <cstdint>

namespace conform {

// What a case may hold. docs/case-files.md lists them.
inline constexpr int kMaxRank = 12;
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 21;
inline constexpr std::int64_t kMaxTotalElements = 4 * kMaxElements;  // So that no case exhausts memory.
inline constexpr std::int64_t kMaxAccesses = std::int64_t{1} << 28;  // Elements read and written in all.
inline constexpr std::size_t kMaxFileBytes = std::size_t{32} << 20;
inline constexpr std::size_t kMaxNesting = 64;  // Of JSON, and of brackets in a line.
inline constexpr std::size_t kMaxKeys = 1000;   // In one JSON object, so also the inputs.
inline constexpr std::size_t kMaxLines = 2000;  // In each of `setup`, `program` and `after`.
inline constexpr std::size_t kMaxLineBytes = 100'000;
inline constexpr std::size_t kMaxNames = 10'000;
inline constexpr std::size_t kMaxWarmups = 100;
inline constexpr std::size_t kMaxBlockDepth = 16;
inline constexpr int kMaxStatementsInLoops = 20'000;  // That one call runs, so that every loop ends.

}  // namespace conform
