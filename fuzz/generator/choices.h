#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace conform {

// The source of the generator's decisions: either a seed or a fuzzer's bytes. Both give the same decisions on
// every platform.
class Choices {
 public:
  // The decisions for program number `index` of a seed. Programs are independent of each other, so jobs can
  // divide the indices among themselves.
  Choices(std::uint64_t seed, std::uint64_t index) : state_(mix(mix(seed) + index)) {}

  // Each small decision consumes one byte, so a small edit of the bytes is a small edit of the program. Once
  // the bytes run out, every decision is 0, which is the simplest choice. The bytes must outlive this object.
  // If `marks` is given, each call of `mark` appends the number of remaining bytes to it.
  explicit Choices(std::span<const std::uint8_t> bytes, std::vector<std::size_t>* marks = nullptr)
      : bytes_(bytes), marks_(marks), seeded_(false) {}

  // Marks a boundary between the decisions of two statements, where a mutator should split the bytes.
  void mark() {
    if (marks_ != nullptr) marks_->push_back(bytes_.size());
  }

  // Returns a number from 0 to bound - 1. The bound must be from 1 to 65536.
  int below(int bound) {
    if (seeded_) return static_cast<int>((mix(state_ += kGolden) >> 32) * bound >> 32);
    return from_bytes(bound);
  }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool percent(int chance) { return chance > 0 && below(100) >= 100 - chance; }
  template <class Items>
  auto pick(const Items& items) {
    return items[below(static_cast<int>(items.size()))];
  }

  bool exhausted() const { return !seeded_ && bytes_.empty(); }

 private:
  static constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;

  // SplitMix64's finalizer. The standard distributions differ between libraries.
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }
  [[gnu::noinline]] int from_bytes(int bound) {  // Keeps `below` small enough to inline.
    if (bound == 1) return 0;
    const int low = next_byte();
    return (bound <= 256 ? low : low + next_byte() * 256) % bound;
  }
  int next_byte() {
    if (bytes_.empty()) return 0;
    const int byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return byte;
  }

  std::uint64_t state_ = 0;
  std::span<const std::uint8_t> bytes_;
  std::vector<std::size_t>* marks_ = nullptr;
  bool seeded_ = true;
};

}  // namespace conform
