#pragma once

#include <fmt/core.h>

#include <charconv>
#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace conform {

using Arguments = std::vector<std::string>;

// Throws std::invalid_argument unless the word is a whole number.
inline std::uint64_t whole_number(const std::string& word) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size()) {
    throw std::invalid_argument(fmt::format("'{}' is not a whole number", word));
  }
  return number;
}

// Implements a benchmark's `main`. Returns the status of `run`. If there are too few arguments or `run`
// throws, prints the usage and returns 2.
inline int benchmark_main(int argc, char** argv, int required, std::string_view usage,
                          int (*run)(const Arguments&)) {
  try {
    if (argc > required) return run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  fmt::print(stderr, "usage: {} {}\n", argv[0], usage);
  return 2;
}

}  // namespace conform
