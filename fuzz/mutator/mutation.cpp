#include "fuzz/mutator/mutation.h"

#include <algorithm>
#include <array>
#include <set>

#include "engine/program/names.h"
#include "fuzz/generator/values.h"

namespace conform::mutator {

std::span<const Mutation> mutation_table() {
  // Shapes and dtypes come early, because views and added statements fix them.
  static constexpr auto kMutations = std::to_array<Mutation>({
      {.name = "cut", .mutate = cut, .weight = 10, .is_guarded = true},
      {.name = "sizes", .mutate = sizes, .weight = 140, .is_guarded = true},
      {.name = "ranks", .mutate = ranks, .weight = 40, .is_guarded = true, .changes_shapes = true},
      {.name = "broadcast", .mutate = broadcast, .weight = 70},
      {.name = "all_dtypes", .mutate = all_dtypes, .weight = 50, .is_guarded = true},
      {.name = "one_dtype", .mutate = one_dtype, .weight = 30},
      {.name = "repeat", .mutate = repeat, .weight = 30},
      {.name = "values", .mutate = values, .weight = 70},
      {.name = "indices", .mutate = indices, .weight = 70},
      {.name = "constants", .mutate = constants, .weight = 80},
      {.name = "axes", .mutate = axes, .weight = 60},
      {.name = "optional_argument", .mutate = optional_argument, .weight = 60},
      {.name = "operand_order", .mutate = operand_order, .weight = 30},
      {.name = "earlier_call", .mutate = earlier_call, .weight = 30},
      {.name = "aliases", .mutate = aliases, .weight = 40},
      {.name = "layouts", .mutate = layouts, .weight = 140},
      {.name = "computed_operand", .mutate = computed_operand, .weight = 30},
      {.name = "other_user", .mutate = other_user, .weight = 60},
      {.name = "extra_result", .mutate = extra_result, .weight = 40},
      {.name = "extra_write", .mutate = extra_write, .weight = 70},
      {.name = "dynamic_shapes", .mutate = dynamic_shapes, .weight = 20},
      {.name = "gradients", .mutate = gradients, .weight = 40},
      {.name = "other_construct", .mutate = other_construct, .weight = 20},
  });
  return kMutations;
}

Input* Draft::pick_input(const std::function<bool(const Array&)>& fits) {
  std::vector<Input*> found;
  for (Input& input : program.inputs) {
    if (!input.is_number && fits(input.value)) found.push_back(&input);
  }
  return found.empty() ? nullptr : choices.pick(found);
}

NameId Draft::new_id(char letter) { return intern(new_name(letter), program.names); }

bool Draft::has_blocks() const { return !std::ranges::all_of(program.body, is_top_level_tensor_op); }

bool Draft::is_returned(NameId name) const { return std::ranges::count(program.returns, name) > 0; }

void Draft::define_in_setup(NameId name, Statement statement) {
  std::erase_if(program.inputs, [&](const Input& input) { return input.name == name; });
  statement.results = {name};
  program.setup.insert(program.setup.begin(), std::move(statement));
}

Array Draft::similar(const Array& like, const Dims& shape) {
  check_shape(shape);
  if (like.data.empty()) return draw_array(choices, {}, like.dtype, shape);
  if (category(like.dtype) == Category::Integer) {
    std::set<std::int64_t> seen;
    for (const Number number : like.data) seen.insert(number.integer());
    // Distinct integers may be the indices of a write, which have to stay distinct.
    if (seen.size() == like.data.size() && *seen.begin() >= 0)
      return draw_whole_numbers(choices, like.dtype, shape, 0, std::max(*seen.rbegin(), numel(shape) - 1) + 1,
                                true);
  }
  Array array{like.dtype, shape, std::vector<Number>(numel(shape))};
  const auto count = static_cast<int>(std::min<std::size_t>(like.data.size(), 1 << 16));
  for (Number& number : array.data) number = like.data[choices.below(count)];
  return array;
}

}  // namespace conform::mutator
