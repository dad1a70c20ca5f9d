#pragma once

#include <array>
#include <cstdint>

namespace conform {

// The features that help a campaign find more bugs in its time. --without switches one off, to measure what
// it contributes.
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

// The names that --without takes, in the order of the enum. The flag also takes the names of constructs.
inline constexpr std::array kIdeaNames = {"packing",      "shortcuts",       "observable", "novelty",
                                          "steering",     "cheap-reduction", "models",     "blame",
                                          "generalizing", "called-ops",      "custom-ops"};

}  // namespace conform
