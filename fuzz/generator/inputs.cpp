#include "fuzz/generator/inputs.h"

#include <algorithm>
#include <utility>

#include "engine/program/parser.h"
#include "fuzz/generator/odds.h"
#include "fuzz/generator/values.h"

namespace conform {
namespace {

NameId add_slice_of_input(Workspace& space, Choices& choices, DType dtype, const Dims& shape, int apart) {
  const std::vector<Input>& inputs = space.program().inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Dims& room = inputs[i].value.shape;
    if (inputs[i].value.dtype != dtype || room.size() != shape.size() || !space.is_unchanged_input(i) ||
        space.info(inputs[i].name).memory == apart || !std::ranges::equal(shape, room, std::less_equal<>())) {
      continue;
    }
    Dims starts;
    for (int dim = 0; dim < shape.size(); ++dim)
      starts.push_back(choices.below(static_cast<int>(room[dim] - shape[dim]) + 1));
    return space.add_setup(slice_statement(inputs[i].name, starts, shape, Dims::filled(shape.size(), 1)));
  }
  return kNoName;
}

NameId add_strided(Workspace& space, Choices& choices, DType dtype, const Dims& shape) {
  Dims room = shape;
  Dims starts = Dims::filled(shape.size(), 0);
  Dims steps = Dims::filled(shape.size(), 1);
  const int dim = choices.below(shape.size());
  const bool transposed = shape.size() > 1 && choices.percent(odds::inputs::kTransposed);
  if (transposed) {
    std::swap(room[0], room.back());
  } else {
    starts[dim] = choices.below(3);
    steps[dim] = 1 + choices.below(2);
    room[dim] = starts[dim] + shape[dim] * steps[dim] + choices.below(2);
  }
  const NameId base = space.add_input(draw_array(choices, space.policy(), dtype, room), true);
  if (base == kNoName) return kNoName;
  if (!transposed) return space.add_setup(slice_statement(base, starts, shape, steps));
  return space.add_setup({.op = find_ops("transpose").front(),
                          .args = {Arg::of_name(base), Arg::of_int(0), Arg::of_int(shape.size() - 1)}});
}

NameId add_unmodelled_view(Workspace& space, const std::string& op, NameId source) {
  if (source == kNoName) return kNoName;
  std::vector<std::string> names = {"a"};
  Statement view = parse_statement("b = " + op + "(a)", names, {.format = 2, .uses_table = false});
  view.args[0].integer = source;
  view.results.clear();
  return space.add_setup(std::move(view));
}

// PyTorch stores a conjugation, and the negation of its imaginary part, as a flag that every op must respect.
NameId add_lazily_signed(Workspace& space, Choices& choices, DType dtype, const Dims& shape) {
  const NameId base = space.add_input(draw_array(choices, space.policy(), DType::Complex64, shape), true);
  const NameId conjugate = add_unmodelled_view(space, "conj", base);
  return is_complex(dtype) ? conjugate : add_unmodelled_view(space, "imag", conjugate);
}

}  // namespace

Statement slice_statement(NameId source, const Dims& starts, const Dims& shape, const Dims& steps) {
  Arg index = Arg::of_list({}, Arg::Brackets::Bare);
  for (int dim = 0; dim < shape.size(); ++dim) {
    index.items.push_back({.kind = Arg::Kind::Slice,
                           .items = {starts[dim] > 0 ? Arg::of_int(starts[dim]) : Arg(),
                                     Arg::of_int(starts[dim] + shape[dim] * steps[dim]),
                                     steps[dim] > 1 ? Arg::of_int(steps[dim]) : Arg()}});
  }
  return {.op = find_ops("getitem").front(),
          .spelling = Spelling::Subscript,
          .args = {Arg::of_name(source), std::move(index)}};
}

NameId add_argument(Workspace& space, Choices& choices, DType dtype, const Dims& shape, int apart) {
  const Policy& policy = space.policy();
  NameId name = kNoName;
  if (!shape.empty() && numel(shape) > 0) {
    if (policy.aliased_inputs && choices.percent(odds::inputs::kSliceOfOtherInput))
      name = add_slice_of_input(space, choices, dtype, shape, apart);
    if (name == kNoName && choices.percent(policy.sliced_inputs)) {
      const bool may_be_signed = policy.extra == ExtraOps::Unmodelled && space.dialect() == Dialect::Torch &&
                                 (dtype == DType::Float32 || dtype == DType::Complex64);
      const bool is_signed = may_be_signed && choices.percent(odds::inputs::kLazilySigned);
      name = (is_signed ? add_lazily_signed : add_strided)(space, choices, dtype, shape);
    }
  }
  return name != kNoName ? name : space.add_input(draw_array(choices, policy, dtype, shape));
}

void add_warmup(Case& program, Choices& choices, const Workspace& space) {
  std::vector<NameId> call = program.args;
  const int kind = choices.below(4);
  if (kind == 1 && call.size() > 1) {
    NameId& chosen = call[choices.below(static_cast<int>(call.size()))];
    const Layout& like = space.info(chosen).layout;
    const bool swaps = choices.percent(odds::inputs::kSwappedInWarmup);
    for (NameId& name : call) {
      if (space.info(name).layout.shape != like.shape || space.info(name).layout.dtype != like.dtype)
        continue;
      const NameId old = std::exchange(name, chosen);
      if (swaps) chosen = old;
    }
  }
  const std::int64_t grown = kind == 3 ? choices.between(2, 4) : -1;
  for (std::size_t i = 0; kind >= 2 && i < std::min<std::size_t>(call.size(), 26); ++i) {
    const auto input = std::ranges::find(program.inputs, call[i], &Input::name);
    const Layout& layout = space.info(call[i]).layout;
    // An input's own data are kept, as they may be indices or divisors.
    Array value = input != program.inputs.end()
                      ? input->value
                      : draw_array(choices, space.policy(), layout.dtype, layout.shape);
    std::ranges::replace(value.shape, grown, grown + 1);
    for (std::size_t k = 0; std::ssize(value.data) < value.numel(); ++k) value.data.push_back(value.data[k]);
    call[i] = static_cast<NameId>(program.names.size());
    program.names.push_back({'z', static_cast<char>('a' + i)});
    program.inputs.push_back({call[i], std::move(value)});
  }
  program.warmup.push_back(std::move(call));
}

}  // namespace conform
