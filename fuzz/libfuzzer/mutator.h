#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fuzz/generator/generator.h"

namespace conform {

// Turns a fuzzer's bytes into programs, and edits the bytes only where statements begin. An edit elsewhere
// shifts every later decision, and so keeps nothing of the program's rest.
class Mutator {
 public:
  using Bytes = std::span<const std::uint8_t>;

  explicit Mutator(Dialect dialect) : generator_({.dialect = dialect}) {}

  Generated generate(Bytes bytes);

  // Fills `out` with `bytes`, which may lie in it, with statements redrawn, repeated or removed.
  void mutate(Bytes bytes, Choices& random, std::span<std::uint8_t> out);

  // Fills `out` with the first program's policy and first statements, then the second's last statements.
  void cross(Bytes first, Bytes second, Choices& random, std::span<std::uint8_t> out);

 private:
  std::size_t draw_cut(Bytes bytes, Choices& random);

  Generator generator_;

  // libFuzzer mostly mutates what it has just run, so the marks of that are kept.
  std::vector<std::uint8_t> last_;
  std::vector<std::size_t> marks_;
};

}  // namespace conform
