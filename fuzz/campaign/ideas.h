#pragma once

#include <array>
#include <cstdint>

namespace conform {

// What makes a campaign find more for its time. Each can be switched off, to measure what it is worth.
enum class Idea : std::uint8_t {
  Packing,
  Shortcuts,
  Observable,
  Novelty,
  Steering,
  CheapReduction,
  Models,
  Blame,
  Generalizing,
  CalledOps,
  CustomOps
};

// For --without, by Idea. That flag takes the constructs too.
inline constexpr std::array kIdeaNames = {"packing",      "shortcuts",       "observable", "novelty",
                                          "steering",     "cheap-reduction", "models",     "blame",
                                          "generalizing", "called-ops",      "custom-ops"};

}  // namespace conform
