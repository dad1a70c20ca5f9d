#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace conform {

// Where the generator's decisions come from: a seed, or a fuzzer's bytes. Either gives the same
// decisions on every platform.
class Choices {
 public:
  // Program number `index` of a seed. Programs are independent, so jobs can share the numbers out.
  Choices(std::uint64_t seed, std::uint64_t index) : state_(mix(mix(seed) + index)) {}

  // One byte for each small decision, so that a small edit of the bytes is a small edit of the
  // program. Past the end every decision is 0, the plainest. The bytes must outlive this.
  // `marks`, if given, gets how many bytes were left at each call of `mark`.
  explicit Choices(std::span<const std::uint8_t> bytes, std::vector<std::size_t>* marks = nullptr)
      : bytes_(bytes), marks_(marks), seeded_(false) {}

  // Says that a statement's decisions begin or end here, which is where a mutator should cut.
  void mark() {
    if (marks_ != nullptr) marks_->push_back(bytes_.size());
  }

  // From 0 to bound - 1; bound is from 1 to 65536.
  int below(int bound) {
    if (seeded_) return static_cast<int>((mix(state_ += kGolden) >> 32) * bound >> 32);
    return from_bytes(bound);
  }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool percent(int chance) { return chance > 0 && below(100) >= 100 - chance; }
  bool exhausted() const { return !seeded_ && bytes_.empty(); }

 private:
  static constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;

  // SplitMix64's finalizer. The standard distributions differ between libraries.
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }
  [[gnu::noinline]] int from_bytes(int bound) {  // Apart, so that the seeded path is inlined.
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
