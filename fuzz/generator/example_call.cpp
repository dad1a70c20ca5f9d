#include "fuzz/generator/example_call.h"

#include <algorithm>

#include "fuzz/generator/odds.h"
#include "fuzz/generator/values.h"

namespace conform {
namespace {

constexpr int kTriesOfExample = 3;

// Every dimension of size `from` gets size `to`, so that sizes that were equal stay so.
struct Resizing {
  std::int64_t from = -1;
  std::int64_t to = -1;
};

Resizing draw_resizing(const Case& program, Choices& choices) {
  std::vector<std::int64_t> sizes;
  for (const Input& input : program.inputs)
    std::ranges::copy_if(input.value.shape, std::back_inserter(sizes), [](std::int64_t n) { return n > 1; });
  if (sizes.empty()) return {};
  const std::int64_t size = choices.pick(sizes);
  return {size, size > 2 && choices.percent(odds::inputs::kSmallerExample) ? size - 1
                                                                           : size + choices.between(1, 3)};
}

// The input's own elements in another order are still valid as indices or divisors, which new ones may not
// be.
Array other_values(const Array& value, Resizing resizing, bool may_be_new, Choices& choices) {
  Array other{value.dtype, value.shape};
  std::ranges::replace(other.shape, resizing.from, resizing.to);
  if (may_be_new && (!is_integral(value.dtype) || value.numel() == 1))
    return draw_array(choices, {}, other.dtype, other.shape);
  for (std::int64_t i = 0; i < other.numel(); ++i) other.data.push_back(value.data[(i + 1) % value.numel()]);
  return other;
}

std::optional<Generated> with_example(Case program, Resizing resizing, bool may_be_new, Choices& choices) {
  std::vector<NameId> call = program.args;
  bool is_resized = false;
  for (NameId& name : call) {
    const auto input = std::ranges::find(program.inputs, name, &Input::name);
    if (input == program.inputs.end()) return std::nullopt;
    if (input->is_number || (program.state.contains(name) && !is_container_item(program.state.at(name))))
      continue;
    Array value = other_values(input->value, resizing, may_be_new, choices);
    is_resized |= value.shape != input->value.shape;
    program.names.push_back(program.names[name] + "_example");
    name = static_cast<NameId>(program.names.size()) - 1;
    program.inputs.push_back({name, std::move(value)});
  }
  program.dynamic |= is_resized;
  program.warmup.insert(program.warmup.begin(), std::move(call));
  std::ranges::sort(program.inputs, {}, [&](const Input& input) { return program.names[input.name]; });
  Reference reference = evaluate(program, program.dialect.value_or(Dialect::Torch));
  if (reference.status != Reference::Status::Defined || reference.guesses_layout ||
      !is_reliable(reference.observation))
    return std::nullopt;
  // With other sizes an `out=` may resize its argument, which exporters decline.
  if (is_resized && !std::ranges::equal(
                        program.inputs, reference.observation.inputs, {},
                        [](const Input& input) { return input.value.shape; }, &Array::shape))
    return std::nullopt;
  return Generated{std::move(program), std::move(reference)};
}

}  // namespace

std::optional<Generated> add_example_call(const Generated& plain, Choices& choices) {
  if (plain.reference.status != Reference::Status::Defined || plain.program.args.empty()) return std::nullopt;
  Case program = plain.program;
  const auto is_earlier_number = [&](const Input& input) {
    return input.is_number && std::ranges::count(program.args, input.name) == 0;
  };
  if (std::erase_if(program.inputs, is_earlier_number) > 0) program.warmup.clear();
  if (std::ranges::count(program.warmup, program.args) < std::ssize(program.warmup)) return std::nullopt;

  const int resized = program.dynamic || choices.percent(odds::inputs::kResizedExample) ? kTriesOfExample : 0;
  for (int tries = 0; tries < resized + kTriesOfExample; ++tries) {
    const Resizing resizing = tries < resized ? draw_resizing(program, choices) : Resizing();
    const bool may_be_new = (tries + 1) % kTriesOfExample != 0;
    if (std::optional<Generated> found = with_example(program, resizing, may_be_new, choices)) return found;
  }
  return std::nullopt;
}

}  // namespace conform
