// Mutations of the inputs' shapes.

#include <algorithm>
#include <array>

#include "fuzz/generator/values.h"
#include "fuzz/mutator/mutation.h"
#include "oracle/reducer/editing.h"

namespace conform::mutator {
namespace {

// Small sizes, and those at and just above a vector register or a tile.
constexpr std::array kNewSizes = {0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 16, 17, 32, 33, 64, 65, 128};

// Describes a change of the size `from` to `to`, in the inputs' shapes and in the statements' integer
// arguments. With `multiples`, each multiple of `from` is scaled too.
struct Resizing {
  std::int64_t from = 1;
  std::int64_t to = 1;
  bool multiples = false;
  std::vector<Parameter::Type> literals;  // The types of the parameters that are taken for sizes.
  std::vector<const std::int64_t*> kept;  // The places in the original case that keep their size.

  bool matches(std::int64_t size) const {
    return size == from || (multiples && size > 0 && size % from == 0);
  }

  Case applied_to(const Case& original, Draft& draft) const {
    Case program = original;
    for (std::size_t i = 0; i < program.inputs.size(); ++i) {
      const Array& old = original.inputs[i].value;
      Dims shape = old.shape;
      for (int dim = 0; dim < shape.size(); ++dim) {
        if (matches(shape[dim]) && std::ranges::count(kept, old.shape.begin() + dim) == 0)
          shape[dim] = shape[dim] / from * to;
      }
      if (shape != old.shape) program.inputs[i].value = draft.similar(old, shape);
    }
    for (int i = 0; i < statement_count(program); ++i) {
      reducer::for_each_literal(statement_at(program, i), [&](Arg& arg, Parameter::Type type) {
        if (arg.is(Arg::Kind::Int) && matches(arg.integer) && std::ranges::count(literals, type) > 0)
          arg.integer = arg.integer / from * to;
      });
    }
    return program;
  }
};

}  // namespace

bool resize(Draft& draft, Case& program, bool may_change_statements) {
  using namespace odds::shape_mutations;
  using enum Parameter::Type;
  std::vector<const std::int64_t*> places;
  for (const Input& input : program.inputs) {
    for (const std::int64_t& size : input.value.shape) places.push_back(&size);
  }
  if (places.empty()) return false;
  const std::int64_t* chosen = draft.choices.pick(places);
  // Sometimes copy another dimension's size, because a shape check can't catch a pass that confuses the two.
  Resizing resizing{.from = std::max<std::int64_t>(*chosen, 1),
                    .to = draft.choices.percent(kSizeOfOtherDimension) ? *draft.choices.pick(places)
                                                                       : draft.choices.pick(kNewSizes)};
  resizing.multiples = resizing.from > 1 && draft.choices.percent(kScalesMultiples);
  if (may_change_statements && draft.choices.percent(kResizesIntegerLists)) resizing.literals = {Ints};
  if (may_change_statements && draft.choices.percent(kResizesOtherIntegers))
    resizing.literals = {Ints, Int, Subscript, Any};

  Case resized = resizing.applied_to(program, draft);
  const auto is_defined = [&](const Case& candidate) {
    return evaluate(candidate, draft.dialect).status == Reference::Status::Defined;
  };
  if (!is_defined(resized)) return false;
  const auto try_keeping = [&](std::vector<const std::int64_t*> kept) {
    Resizing narrower = resizing;
    narrower.kept = std::move(kept);
    Case candidate = narrower.applied_to(program, draft);
    if (!is_defined(candidate)) return false;
    resizing = std::move(narrower);
    resized = std::move(candidate);
    return true;
  };
  // Sizes that are equal only by chance, such as the lengths of queries and keys, are set apart. The chosen
  // size changes alone, or with one other, or else with those that can't be left out one by one.
  std::erase_if(places,
                [&](const std::int64_t* place) { return place == chosen || !resizing.matches(*place); });
  const auto try_with = [&](const std::int64_t* partner) {
    std::vector<const std::int64_t*> others = places;
    std::erase(others, partner);
    return try_keeping(std::move(others));
  };
  if (draft.choices.percent(kSeparatesEqualSizes) && !try_with(nullptr) &&
      std::ranges::none_of(places, try_with)) {
    for (const std::int64_t* place : places) {
      std::vector<const std::int64_t*> kept = resizing.kept;
      kept.push_back(place);
      try_keeping(std::move(kept));
    }
  }
  program = std::move(resized);
  return true;
}

bool sizes(Draft& draft) { return resize(draft, draft.program, true); }

// Adds or removes the leading dimension of one input, or of all inputs of its rank.
bool ranks(Draft& draft) {
  const Input* chosen = draft.pick_input(has_elements);
  if (chosen == nullptr) return false;
  const int rank = chosen->value.rank();
  const int batch = draft.choices.below(4);
  const bool all = draft.choices.percent(odds::shape_mutations::kAllInputsOfRank);
  for (Input& input : draft.program.inputs) {
    if (input.value.rank() != rank || (!all && &input != chosen)) continue;
    Dims shape = input.value.shape;
    batch == 0 ? shape.erase(0) : shape.insert(0, batch);
    input.value = draft.similar(input.value, shape);
  }
  return true;
}

// Gives an input the shape of a result that is computed from it, or a shape that broadcasts to that.
bool broadcast(Draft& draft) {
  using namespace odds::shape_mutations;
  Input* input = draft.pick_input([](const Array&) { return true; });
  if (input == nullptr) return false;
  std::vector<Dims> shapes;
  for (int line = 0; line < draft.lines(); ++line) {
    if (std::ranges::count(operands_of(draft.program.body[line]), input->name) == 0) continue;
    for (const Rewriter::Tensor& result : draft.results_of(line)) shapes.push_back(result.value.shape);
  }
  Dims shape = shapes.empty() || draft.choices.percent(kBroadcastToOwnShape) ? input->value.shape
                                                                             : draft.choices.pick(shapes);
  if (shape == input->value.shape || draft.choices.percent(kSmallerThanResult))
    shape = draw_smaller_shape(draft.choices, shape);
  if (shape == input->value.shape) return false;
  input->value = draft.similar(input->value, shape);
  return true;
}

}  // namespace conform::mutator
