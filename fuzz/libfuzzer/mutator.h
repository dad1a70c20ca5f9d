#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fuzz/generator/generator.h"

namespace conform {

// Turns a fuzzer's bytes into programs, and edits the bytes only at statement boundaries. An edit anywhere
// else would shift every later decision, and so change the whole rest of the program.
class Mutator {
 public:
  using Bytes = std::span<const std::uint8_t>;

  explicit Mutator(Dialect dialect) : generator_({.dialect = dialect}) {}

  Generated generate(Bytes bytes);

  // Fills `out` with a copy of `bytes` in which statements are redrawn, repeated or removed. The two may
  // overlap.
  void mutate(Bytes bytes, Choices& random, std::span<std::uint8_t> out);

  // Fills `out` with the first program's policy and first statements, then the second's last statements.
  void cross(Bytes first, Bytes second, Choices& random, std::span<std::uint8_t> out);

 private:
  std::size_t draw_boundary(Bytes bytes, Choices& random);

  Generator generator_;

  // libFuzzer usually mutates the input that it has just run, so that input's marks are cached.
  std::vector<std::uint8_t> last_;
  std::vector<std::size_t> marks_;
};

}  // namespace conform
