#pragma once

#include <array>
#include <cstdint>

namespace conform {

// The features that help a campaign find more bugs in its time. --without switches one off, to measure what
// it contributes.
enum class FeatureSwitch : std::uint8_t {
  Packing,
  FastPaths,
  Observable,
  Novelty,
  Steering,
  CheapReduction,
  SimulatedBugs,
  Blame,
  Generalizing,
  UnmodelledOps,
  CustomOps,
  Stress
};

// The names that --without takes, in the order of the enum. The flag also takes the names of constructs.
inline constexpr std::array kFeatureSwitchNames = {"packing",      "shortcuts",       "observable", "novelty",
                                                   "steering",     "cheap-reduction", "models",     "blame",
                                                   "generalizing", "called-ops",      "custom-ops", "stress"};

}  // namespace conform
