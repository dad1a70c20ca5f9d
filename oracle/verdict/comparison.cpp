#include "oracle/verdict/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "engine/program/printer.h"
#include "oracle/verdict/promises.h"
#include "oracle/verdict/tolerance.h"

namespace conform {
namespace {

using End = Observation::End;

bool same_type(const Array& a, const Array& b) { return a.dtype == b.dtype && a.shape == b.shape; }

// The pairs of tensors that share memory in only one of the two runs.
std::vector<ObservedPair> alias_changes(const Observation& a, const Observation& b) {
  std::vector<ObservedPair> changes;
  std::set_symmetric_difference(a.aliases.begin(), a.aliases.end(), b.aliases.begin(), b.aliases.end(),
                                std::back_inserter(changes));
  return changes;
}

// The stride of a dimension of size 1, and every stride of an empty tensor, is arbitrary and is ignored.
bool strides_differ(const Dims& shape, const Dims& a, const Dims& b) {
  if (numel(shape) == 0 || a.size() != shape.size() || b.size() != shape.size()) return false;
  for (int dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] > 1 && a[dim] != b[dim]) return true;
  }
  return false;
}

bool values_differ(Observed tensor, const Array* native, const Array& eager, const Array& compiled,
                   Noise& noise) {
  if (native != nullptr && same_type(*native, eager)) {
    if (native->reliability == Reliability::Rounded)
      return noise.first_wrong(tensor, *native, eager, compiled).has_value();
    if (native->reliability != Reliability::Exact || !first_mismatch(*native, eager)) {
      return first_mismatch(eager, compiled).has_value();
    }
  }
  // The engine doesn't model this tensor, or disagrees with eager mode about it.
  return noise.first_wrong_unmodelled(eager, compiled).has_value();
}

std::string tensor_name(const Case& program, Observed tensor) {
  return fmt::format("{} '{}'", tensor.is_input() ? "input" : "output",
                     program.names[variable_of(program, tensor)]);
}

// Frameworks spread an error message over many lines, and the cause can be on any of them.
std::string one_line(const std::string& text) {
  constexpr std::size_t kLongest = 300;
  std::string line;
  for (const char character : text) {
    const bool blank = character == ' ' || character == '\n' || character == '\r' || character == '\t';
    const bool is_utf8_continuation = (static_cast<unsigned char>(character) & 0xC0U) == 0x80U;
    if (line.size() >= kLongest && !is_utf8_continuation) return line + "...";
    if (!blank || (!line.empty() && line.back() != ' ')) line += blank ? ' ' : character;
  }
  return line;
}

FoundMismatch mismatch_in_tensor(const Case& program, Observed tensor, const Array& native,
                                 const Array& eager, Noise& noise) {
  const auto mismatch = [&](ReferenceMismatch kind, std::string_view what, std::string_view ours,
                            std::string_view theirs) {
    return FoundMismatch{kind, fmt::format("{} of {} is {} in the engine and {} in eager", what,
                                           tensor_name(program, tensor), ours, theirs)};
  };
  if (native.dtype != eager.dtype) {
    return mismatch(ReferenceMismatch::DType, "the dtype", to_string(native.dtype), to_string(eager.dtype));
  }
  if (is_unreliable(native.reliability)) return {};
  if (native.shape != eager.shape) {
    return mismatch(ReferenceMismatch::Shape, "the shape", to_string(native.shape), to_string(eager.shape));
  }
  if (native.data == eager.data) return {};
  // The engine only approximates the framework's kernels, so the framework's default tolerance applies too.
  const bool is_exact = native.reliability == Reliability::Exact;
  auto at = first_mismatch(native, eager,
                           is_exact ? Tolerance() : default_tolerance(native.dtype, noise.dialect()));
  if (at && !is_exact) at = noise.first_wrong(tensor, native, native, eager);
  if (!at) return {};
  return mismatch(ReferenceMismatch::Value, fmt::format("element {}", *at),
                  print_element(native.data[*at], native.dtype), print_element(eager.data[*at], eager.dtype));
}

// Whether a custom op's backward function writes to a tensor. The engine runs no backward pass, so it doesn't
// know that tensor's final value.
bool writes_in_backward(const Case& program) {
  return program.backward && std::ranges::any_of(custom_ops_of(program), [](const auto& entry) {
           const std::optional<Case>& backward = entry.second->backward;
           return backward && std::ranges::any_of(backward->body, [](const Statement& statement) {
                    return mutates_operand(role_of(statement, Dialect::Torch));
                  });
         });
}

}  // namespace

Comparison compare_runs(const Execution& execution, const Reference& reference, const Rules& rules,
                        Noise& noise, bool strides) {
  const Observation& eager = execution.eager;
  const Observation& compiled = execution.compiled;
  const bool has_reference =
      reference.observation.returned() && reference.observation.tensors() == eager.tensors();

  Comparison result;
  for (const Observed tensor : eager.tensors()) {
    const Array& expected = eager.at(tensor);
    if (same_type(expected, compiled.at(tensor)) && expected.data == compiled.at(tensor).data) continue;
    const Array actual = without_allowed_differences(expected, compiled.at(tensor), rules);
    if (same_type(expected, actual) && expected.data == actual.data) continue;

    const Array* native = has_reference ? &reference.observation.at(tensor) : nullptr;
    const auto add = [&](Kind kind) {
      if (native != nullptr && is_unreliable(native->reliability) && kind != Kind::DType) {
        result.excused = least_reliable(result.excused, native->reliability);
      } else if (!tensor.is_input()) {
        result.differences.push_back({.kind = kind, .tensor = tensor});
      } else if (result.differences.empty() || result.differences.back().tensor != tensor) {
        result.differences.push_back({.kind = Kind::Mutation, .tensor = tensor});
      }
    };
    if (expected.shape != actual.shape) add(Kind::Shape);
    if (expected.dtype != actual.dtype) add(Kind::DType);
    if (same_type(expected, actual) &&
        (native != nullptr || !may_be_drawn(noise.program(), execution, tensor)) &&
        values_differ(tensor, native, expected, actual, noise)) {
      add(Kind::Value);
    }
  }

  for (const auto& [first, second] : alias_changes(eager, compiled)) {
    result.differences.push_back({.kind = Kind::Alias, .tensor = second, .other = first});
  }

  const int strided =
      strides ? static_cast<int>(std::min(eager.output_strides.size(), compiled.output_strides.size())) : 0;
  for (int i = 0; i < strided; ++i) {
    if (same_type(eager.outputs[i], compiled.outputs[i]) &&
        strides_differ(eager.outputs[i].shape, eager.output_strides[i], compiled.output_strides[i])) {
      result.differences.push_back({.kind = Kind::Stride, .tensor = Observed::output(i)});
    }
  }
  return result;
}

FoundMismatch find_mismatch(const Case& program, const Reference& reference, const Observation& eager,
                            Noise& noise) {
  const Observation& native = reference.observation;
  if (eager.end == End::NotRun || reference.status == Reference::Status::Unsupported) return {};
  if (eager.end == End::Crashed || eager.end == End::TimedOut) {
    return {ReferenceMismatch::EagerDies,
            fmt::format("eager {} where the engine {}: {}", eager.end == End::Crashed ? "crashes" : "hangs",
                        native.returned() ? "returns" : "raises", one_line(eager.error))};
  }
  if (!eager.returned()) {
    if (!native.returned() || eager_may_reject(program)) return {};
    return {ReferenceMismatch::EagerRaises,
            "eager raises where the engine returns: " + one_line(eager.error)};
  }
  if (!native.returned()) {
    return {ReferenceMismatch::EagerAccepts,
            "eager returns where the engine raises: " + one_line(native.error)};
  }
  if (native.tensors() != eager.tensors()) {
    return {ReferenceMismatch::Shape, fmt::format("the engine gives {} outputs and eager {}",
                                                  native.outputs.size(), eager.outputs.size())};
  }
  for (const Observed tensor : eager.tensors()) {
    FoundMismatch mismatch = mismatch_in_tensor(program, tensor, native.at(tensor), eager.at(tensor), noise);
    mismatch.tensor = tensor;
    if (mismatch.kind != ReferenceMismatch::None &&
        !(mismatch.kind == ReferenceMismatch::Value && writes_in_backward(program)))
      return mismatch;
  }
  if (native.aliases == eager.aliases) return {};
  const auto pair = alias_changes(native, eager).front();
  const bool ours = std::binary_search(native.aliases.begin(), native.aliases.end(), pair);
  return {ReferenceMismatch::Alias,
          fmt::format("{} and {} share memory only in {}", tensor_name(program, pair.first),
                      tensor_name(program, pair.second), ours ? "the engine" : "eager"),
          pair.second};
}

}  // namespace conform
