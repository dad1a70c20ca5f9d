#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// Which tensor of a run: an input's final state, or an output.
struct Observed {
  enum class Place : std::uint8_t { Input, Output };
  Place place;
  int index;  // Into Case::inputs or Case::returns.

  static Observed input(int index) { return {Place::Input, index}; }
  static Observed output(int index) { return {Place::Output, index}; }
  bool is_input() const { return place == Place::Input; }
  auto operator<=>(const Observed&) const = default;
};
using ObservedPair = std::pair<Observed, Observed>;

inline std::vector<Observed> list_observed(std::size_t inputs, std::size_t outputs) {
  std::vector<Observed> tensors;
  tensors.reserve(inputs + outputs);
  for (int i = 0; std::cmp_less(i, inputs); ++i) tensors.push_back(Observed::input(i));
  for (int i = 0; std::cmp_less(i, outputs); ++i) tensors.push_back(Observed::output(i));
  return tensors;
}

inline NameId variable_of(const Case& program, std::optional<Observed> tensor) {
  if (!tensor) return kNoName;
  return tensor->is_input() ? program.inputs[tensor->index].name : program.returns[tensor->index];
}

// "x", "output 0"
inline std::string name_of(const Case& program, Observed tensor) {
  if (tensor.is_input()) return program.names[variable_of(program, tensor)];
  return "output " + std::to_string(tensor.index);
}

// Only for the worker protocol and records, which number the inputs, then the outputs.
inline int to_position(Observed tensor, int inputs) {
  return tensor.index + (tensor.is_input() ? 0 : inputs);
}
inline Observed from_position(int position, int inputs) {
  return position < inputs ? Observed::input(position) : Observed::output(position - inputs);
}

// What one run of a case shows from outside.
struct Observation {
  enum class End : std::uint8_t { NotRun, Returned, Raised, Crashed, TimedOut };
  End end = End::NotRun;
  std::string error;  // Unless it returned: "ValueError: ...", "killed by SIGSEGV".

  std::vector<Array> outputs;
  std::vector<Array> inputs;  // The final state of each of Case::inputs, in that order.

  std::vector<ObservedPair> aliases;  // Pairs (a, b), a < b, in order, that share at least one byte.
  std::vector<Dims> output_strides;   // In elements.

  bool returned() const { return end == End::Returned; }
  std::vector<Observed> tensors() const { return list_observed(inputs.size(), outputs.size()); }
  bool has(Observed tensor) const { return tensor.index < std::ssize(tensor.is_input() ? inputs : outputs); }
  const Array& at(Observed tensor) const { return (tensor.is_input() ? inputs : outputs)[tensor.index]; }

  // `held` gives each tensor's `memory` and `layout`.
  void find_aliases(const auto& held) {
    const std::vector<Observed> all = tensors();
    for (const Observed a : all) {
      for (const Observed b : all) {
        if (a < b && held(a).memory == held(b).memory && overlaps(held(a).layout, held(b).layout))
          aliases.emplace_back(a, b);
      }
    }
  }
};

inline std::string_view to_string(Observation::End end) {
  constexpr std::array kNames = {"not run", "returned", "raised", "crashed", "timed out"};
  return kNames[static_cast<std::size_t>(end)];
}

}  // namespace conform
