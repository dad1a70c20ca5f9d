#include "fuzz/libfuzzer/mutator.h"

#include <algorithm>
#include <cstring>

namespace conform {
namespace {

// Copies `head` and `tail`, which may overlap `out`, to the front of `out`, and fills the rest with random
// bytes.
void assemble(Mutator::Bytes head, Mutator::Bytes tail, Choices& random, std::span<std::uint8_t> out) {
  head = head.first(std::min(head.size(), out.size()));
  tail = tail.first(std::min(tail.size(), out.size() - head.size()));
  if (!tail.empty()) std::memmove(&out[head.size()], tail.data(), tail.size());
  if (!head.empty()) std::memmove(out.data(), head.data(), head.size());
  for (std::uint8_t& byte : out.subspan(head.size() + tail.size()))
    byte = static_cast<std::uint8_t>(random.below(256));
}

}  // namespace

Generated Mutator::generate(Bytes bytes) {
  last_.assign(bytes.begin(), bytes.end());
  marks_.clear();
  Choices choices(bytes, &marks_);
  return generator_.generate(choices);
}

std::size_t Mutator::draw_boundary(Bytes bytes, Choices& random) {
  if (marks_.empty() || !std::ranges::equal(bytes, last_)) generate(bytes);
  return bytes.size() - marks_[random.below(static_cast<int>(marks_.size()))];
}

void Mutator::mutate(Bytes bytes, Choices& random, std::span<std::uint8_t> out) {
  // The policy is at the front, so only a whole new program gets another mix of features.
  if (random.percent(70)) return assemble({}, {}, random, out);
  const Bytes head = bytes.first(draw_boundary(bytes, random));
  // Continuing from an earlier boundary repeats statements, and continuing from a later one removes some.
  assemble(head, random.percent(50) ? bytes.subspan(draw_boundary(bytes, random)) : Bytes(), random, out);
}

void Mutator::cross(Bytes first, Bytes second, Choices& random, std::span<std::uint8_t> out) {
  const Bytes head = first.first(draw_boundary(first, random));
  assemble(head, second.subspan(draw_boundary(second, random)), random, out);
}

}  // namespace conform
