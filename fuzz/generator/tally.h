#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "fuzz/generator/features.h"

namespace conform::selection {

// How often each feature has been sent. Its size is fixed: features whose hashes collide share a count.
class Tally {
 public:
  void add(std::span<const Feature> features);

  // What sending these would add. A feature is worth less the more often it was sent, as against the others
  // of its topic: so the few coarse ones still count when all of them have been seen.
  double worth(std::span<const Feature> features) const;

 private:
  struct Totals {
    double sent = 1;
    double distinct = 1;
  };

  static constexpr std::size_t kSlots = std::size_t{1} << 19;

  std::vector<std::uint32_t> counts_ = std::vector<std::uint32_t>(kSlots);
  std::array<Totals, kTopics> totals_{};
};

}  // namespace conform::selection
