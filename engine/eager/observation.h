#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// Identifies one tensor that a run exposes: an input's final state, an output, or a gradient.
struct Observed {
  enum class Place : std::uint8_t { Input, Output, Gradient };
  Place place;
  int index;  // Into Case::inputs or Case::returns. For a gradient it is the owner's position; see
              // `to_position`.

  static Observed input(int index) { return {Place::Input, index}; }
  static Observed output(int index) { return {Place::Output, index}; }
  static Observed gradient(int position) { return {Place::Gradient, position}; }
  bool is_input() const { return place == Place::Input; }
  bool is_output() const { return place == Place::Output; }
  bool is_gradient() const { return place == Place::Gradient; }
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

// Gradients, the worker protocol and stored records number the inputs first and then the outputs.
inline int to_position(Observed tensor, int inputs) {
  return tensor.index + (tensor.is_output() ? inputs : 0);
}
inline Observed from_position(int position, int inputs) {
  return position < inputs ? Observed::input(position) : Observed::output(position - inputs);
}

// The input or output whose gradient this is. Any other tensor is returned as it is.
inline Observed owner_of(const Case& program, Observed tensor) {
  return tensor.is_gradient() ? from_position(tensor.index, static_cast<int>(program.inputs.size())) : tensor;
}

inline NameId variable_of(const Case& program, std::optional<Observed> tensor) {
  if (!tensor) return kNoName;
  const Observed owner = owner_of(program, *tensor);
  return owner.is_output() ? program.returns[owner.index] : program.inputs[owner.index].name;
}

// "x", "output 0", "x.grad"
inline std::string name_of(const Case& program, Observed tensor) {
  if (tensor.is_output()) return "output " + std::to_string(tensor.index);
  return program.names[variable_of(program, tensor)] + (tensor.is_gradient() ? ".grad" : "");
}

// A tensor's autograd status. A leaf, for example, is ReadOnly: it needs a gradient and may not be written.
enum class Autograd : std::uint8_t { NoGradient, Writable, ReadOnly };
inline std::string_view to_string(Autograd autograd) {
  constexpr std::array kNames = {"needs no gradient", "needs a gradient",
                                 "needs a gradient, and may not be written"};
  return kNames[static_cast<std::size_t>(autograd)];
}

// Everything that a caller can observe of one run of a case.
struct Observation {
  enum class End : std::uint8_t { NotRun, Returned, Raised, Crashed, TimedOut };
  End end = End::NotRun;
  std::string error;  // Set unless it returned: "ValueError: ...", "killed by SIGSEGV".

  std::vector<Array> outputs;
  std::vector<Array> inputs;  // The final state of each of Case::inputs, in that order.

  std::vector<ObservedPair> aliases;  // The pairs (a, b) with a < b that share a byte, sorted.
  std::vector<Dims> output_strides;   // In elements.

  // Only a framework fills these in. If backward raised, `gradients` is either empty or holds the gradients
  // that backward would have computed if every saved tensor had been a copy.
  std::map<Observed, Autograd> autograd;  // For the inputs and outputs that need a gradient.
  std::map<int, Array> gradients;         // By position. Zero if backward doesn't reach the tensor.
  bool raised_in_backward = false;
  std::vector<Observation> warmups;  // The state after each warm-up call, if those calls are compared.

  Autograd autograd_of(Observed tensor) const {
    return autograd.contains(tensor) ? autograd.at(tensor) : Autograd::NoGradient;
  }
  bool returned() const { return end == End::Returned; }
  std::vector<Observed> tensors() const { return list_observed(inputs.size(), outputs.size()); }
  bool has(Observed tensor) const {
    if (tensor.is_gradient()) return gradients.contains(tensor.index);
    return tensor.index < std::ssize(tensor.is_input() ? inputs : outputs);
  }
  const Array& at(Observed tensor) const {
    if (tensor.is_gradient()) return gradients.at(tensor.index);
    return (tensor.is_input() ? inputs : outputs)[tensor.index];
  }

  // Fills in `aliases`. `held(tensor)` must return an object with the tensor's `memory` and `layout`.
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
