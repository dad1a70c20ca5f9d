#include <algorithm>

#include "engine/ops/families/families.h"
#include "engine/ops/pointwise.h"

namespace conform {
namespace {

std::size_t list_length(const Call& call) {
  const std::size_t length = call.arg(0).items.size();
  for (const Arg& arg : call.statement().args) {
    if (arg.is(Arg::Kind::List) && arg.items.size() != length) {
      reject(Precondition::Shape, "the lists have {} and {} tensors", length, arg.items.size());
    }
  }
  return length;
}

void for_each_item(Call& call) {
  const Arg one = Arg::of_int(1);  // The default alpha, for an overload without that parameter.
  std::array<const Arg*, 4> args = {&one, &one, &one, &one};
  const int count = static_cast<int>(call.op().parameters.size());
  for (std::size_t item = 0, length = list_length(call); item < length; ++item) {
    for (int i = 0; i < count; ++i)
      args[i] = call.arg(i).is(Arg::Kind::List) ? &call.arg(i).items[item] : &call.arg(i);
    const Formula& formula = *call.op().formula;
    call.give(apply_formula(call, formula, std::span(args).first(formula.identity == 0 ? 3 : count)));
  }
}

void copy_each(Call& call) {
  for (std::size_t item = 0, length = list_length(call); item < length; ++item) {
    const Layout& destination = call.layout(call.arg(0).items[item]);
    const bool zeros = call.op().parameters.size() == 1;
    if (!zeros && call.layout(call.arg(1).items[item]).dtype != destination.dtype)
      not_modelled("this mix of dtypes");
    call.give(zeros ? call.make(destination.dtype, destination.shape)
                    : call.operand(call.arg(1).items[item], destination.dtype, destination.shape));
  }
}

void draw_lists(Draw& draw) {
  const Op& op = *draw.statement().op;
  const DType dtype = draw.self().dtype;
  if (op.formula != nullptr &&
      !draw.needs(op.formula->result != Formula::Result::Floating || !is_integral(dtype)))
    return;
  std::vector<Dims> shapes = {draw.shape()};
  for (int more = draw.below(3); more > 0; --more)
    shapes.push_back(draw.percent(60) ? draw.shape() : Dims{draw.between(1, 4)});
  for (int i = 0; i < std::ssize(op.parameters); ++i) {
    const bool divides = op.formula != nullptr && op.formula->divisor == i;
    if (op.parameters[i].type == Parameter::Type::Scalar) {
      draw.set(i, divides ? Arg::of_int(2) : draw.scalar(dtype));
      continue;
    }
    draw.set(i, Arg::of_list({}));
    for (const Dims& shape : shapes) {
      const bool first = i == 0 && draw.statement().args[0].items.empty();
      Arg item = first     ? draw.subject_name()
                 : divides ? draw.divisor(dtype, shape)
                           : draw.tensor(dtype, shape);
      draw.statement().args[i].items.push_back(std::move(item));
    }
  }
}

}  // namespace

std::vector<Op> foreach_ops() {
  const std::vector<Op> singles = joined({arithmetic_ops(), function_ops()});
  const auto each = [&](std::string_view name, std::string_view signature, DTypeSet dtypes = kReals) {
    const Op& single =
        *std::ranges::find(singles, name.substr(std::string_view("_foreach_").size()), &Op::name);
    return Op{.name = name,
              .signature = signature,
              .traits = kForeachOp | kTuple | (single.traits & kDiscontinuous),
              .kernel = for_each_item,
              .formula = single.formula,
              .draw = draw_lists,
              .torch = {kFunction | kInPlaceFunction, dtypes}};
  };
  const auto overwrite = [](std::string_view name, std::string_view signature) {
    return Op{.name = name,
              .signature = signature,
              .role = Role::Write,
              .traits = kForeachOp | kTuple | kOverwrites,
              .kernel = copy_each,
              .draw = draw_lists,
              .torch = {kFunction}};
  };
  constexpr std::string_view kOne = "Tensors self";
  constexpr std::string_view kTwo = "Tensors self, Tensors other";
  constexpr std::string_view kScalar = "Tensors self, Scalar scalar";
  constexpr std::string_view kScaled = "Tensors self, Tensors other, *, Scalar alpha=1";
  constexpr std::string_view kFused = "Tensors self, Tensors tensor1, Tensors tensor2, Scalar value=1";
  return {
      each("_foreach_add", kScaled),
      each("_foreach_add", kScalar),
      each("_foreach_sub", kScaled),
      each("_foreach_sub", kScalar),
      each("_foreach_mul", kTwo),
      each("_foreach_mul", kScalar),
      each("_foreach_div", kTwo),
      each("_foreach_div", kScalar),
      each("_foreach_maximum", kTwo),
      each("_foreach_minimum", kTwo),
      each("_foreach_addcmul", kFused),
      each("_foreach_addcdiv", kFused, kFloats),
      each("_foreach_lerp", "Tensors self, Tensors tensors1, Scalar weight", kFloats),
      each("_foreach_neg", kOne),
      each("_foreach_abs", kOne),
      each("_foreach_sqrt", kOne),
      each("_foreach_exp", kOne),
      each("_foreach_floor", kOne),
      each("_foreach_reciprocal", kOne),
      overwrite("_foreach_copy_", "Tensors self, Tensors src"),
      overwrite("_foreach_zero_", kOne),
  };
}

}  // namespace conform
