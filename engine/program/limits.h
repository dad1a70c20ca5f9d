#pragma once

#include <cstddef>

namespace conform {

// What a case file may hold, beside kMaxRank and kMaxElements. docs/case-files.md lists them.
inline constexpr std::size_t kMaxFileBytes = std::size_t{32} << 20;
inline constexpr std::size_t kMaxNesting = 64;  // Of JSON, and of brackets in a line.
inline constexpr std::size_t kMaxKeys = 1000;   // In one JSON object, so also the inputs.
inline constexpr std::size_t kMaxLines = 2000;  // In `setup`, and in `program`.
inline constexpr std::size_t kMaxLineBytes = 100'000;
inline constexpr std::size_t kMaxNames = 10'000;
inline constexpr std::size_t kMaxWarmups = 100;

}  // namespace conform
