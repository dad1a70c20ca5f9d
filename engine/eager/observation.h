#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engine/tensor/array.h"

namespace conform {

// What one run of a case shows from outside.
struct Observation {
  enum class End : std::uint8_t { NotRun, Returned, Raised, Crashed, TimedOut };
  End end = End::NotRun;
  std::string error;  // Unless it returned: "ValueError: ...", "killed by SIGSEGV".

  std::vector<Array> outputs;
  std::vector<Array> inputs;  // The final state of each of Case::inputs, in that order.

  // Pairs (i, j), i < j, in order, of tensors that share at least one byte. Inputs are numbered
  // first, then outputs.
  std::vector<std::pair<int, int>> aliases;

  std::vector<Dims> output_strides;  // In elements.

  bool returned() const { return end == End::Returned; }
};

inline std::string_view to_string(Observation::End end) {
  constexpr std::array kNames = {"not run", "returned", "raised", "crashed", "timed out"};
  return kNames[static_cast<std::size_t>(end)];
}

}  // namespace conform
