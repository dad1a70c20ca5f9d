#include "engine/ops/draw.h"
#include "engine/ops/exactness.h"
#include "engine/ops/families/families.h"

namespace conform {
namespace {

void copy(Call& call) { call.give(call.array()); }

using Target = DType (*)(const Call&);
DType given_dtype(const Call& call) { return call.arg(1).dtype(); }
DType other_dtype(const Call& call) { return call.layout(1).dtype; }
template <DType Type>
DType fixed_dtype(const Call& /*call*/) {
  return Type;
}

void check_cast(const Call& call, DType from, DType to) {
  call.require_dtype(to);
  // The frameworks warn, and whether the imaginary part is dropped varies from kernel to kernel.
  if (is_complex(from) && !is_complex(to)) not_modelled("a cast from complex to real");
}

template <Target To>
void convert_all(Call& call) {
  check_cast(call, call.layout().dtype, To(call));
  Array result = cast(call.array(), To(call));
  // There is only one correct way to round a float32, if the compiler has to round it at all.
  if (call.rounding().exact_casts && call.layout().dtype == DType::Float32 &&
      result.reliability == Reliability::Rounded)
    result.reliability = call.array().reliability;
  call.give(std::move(result));
}

template <Target To>
void same_if_unchanged(Call& call) {
  if (To(call) == call.layout().dtype) call.give_same();
}

void draw_cast(Draw& draw) {
  const DType dtype = draw.no_op() ? draw.self().dtype : draw.dtype();
  draw.needs(!is_complex(draw.self().dtype) || is_complex(dtype));
  draw.set(1, draw.statement().op->parameters[1].type == Parameter::Type::DType
                  ? Arg::of_dtype(dtype)
                  : draw.tensor(dtype, draw.shape()));
}

template <Target To>
Op conversion(std::string_view name, std::string_view signature = "Tensor input",
              std::string_view paddle = "") {
  const bool fixed = signature.find(',') == std::string_view::npos;
  return {.name = name,
          .signature = signature,
          .role = Role::MaybeView,
          .traits = kKeepsOrder,
          .view = same_if_unchanged<To>,
          .kernel = convert_all<To>,
          .draw = fixed ? nullptr : draw_cast,
          .torch = {kMethod, fixed ? kNoComplex : kAnyDType},
          .paddle = {kMethod, kNoComplex, {}, 0, paddle}};
}

// Produces the source, cast and broadcast to match the op's destination.
void overwrite(Call& call) {
  const int destination = call.op().destination;
  const Layout& layout = call.layout(destination);
  const Arg& source = call.arg(1 - destination);
  if (source.is(Arg::Kind::Name)) {
    const Layout& from = call.layout(source);
    check_cast(call, from.dtype, layout.dtype);
    if (call.paddle() && (from.shape != layout.shape || from.dtype != layout.dtype))
      not_modelled("a source of another shape or dtype");
  }
  call.give(call.operand(source, layout.dtype, layout.shape));
}

void fill(Call& call) {
  if (call.arg(1).is(Arg::Kind::Name)) {
    if (call.paddle()) not_modelled("a tensor as the value");
    if (call.layout(1).rank() > 0) reject(Precondition::Shape, "the value must be a scalar or 0-d");
    if (call.layout(1).dtype != call.layout().dtype) not_modelled("a value of another dtype");
  }
  overwrite(call);
}

void draw_fill(Draw& draw) {
  const DType dtype = draw.self().dtype;
  draw.set(1, !draw.paddle() && draw.percent(15) ? draw.tensor(dtype, {}) : draw.scalar(dtype));
}

void increment(Call& call) {
  if (call.layout().numel() != 1)
    reject(Precondition::Shape, "needs one element, found {}", call.layout().numel());
  Array value = call.array();
  const Array step = call.operand(call.arg(1), value.dtype, {});
  if (call.has_data()) {
    Sum sum(value.dtype);
    sum.add(value.data[0]);
    sum.add(step.data[0]);
    value.data[0] = sum.total();
    sum.finish(call, value);
  }
  call.give(std::move(value));
}

}  // namespace

bool merely_copies(const Op& op) { return op.kernel == copy; }

std::vector<Op> copy_ops() {
  return {
      {.name = "clone",
       .signature = "Tensor input",
       .traits = kPointwise | kKeepsOrder,
       .kernel = copy,
       .torch = {kByName},
       .paddle = {kByName, kAnyDType, {}, 0, "(x)"}},
      {.name = "contiguous",
       .signature = "Tensor input",
       .role = Role::MaybeView,
       .traits = kDependsOnStrides,
       .view =
           [](Call& call) {
             if (call.paddle() && !is_strictly_contiguous(call.info(call.arg(0))))
               not_modelled("a strided operand, which Paddle changes in place,");
             if (is_contiguous(call.layout())) call.give_same();
           },
       .kernel = copy,
       .torch = {kMethod},
       .paddle = {kMethod}},
      conversion<given_dtype>("to", "Tensor input, DType dtype", "astype(x, dtype)"),
      conversion<other_dtype>("to", "Tensor input, Tensor other", "type_as(self, other)"),
      conversion<other_dtype>("type_as", "Tensor input, Tensor other"),
      conversion<fixed_dtype<DType::Bool>>("bool"),
      conversion<fixed_dtype<DType::UInt8>>("byte"),
      conversion<fixed_dtype<DType::Int8>>("char"),
      conversion<fixed_dtype<DType::Int16>>("short"),
      conversion<fixed_dtype<DType::Int32>>("int"),
      conversion<fixed_dtype<DType::Int64>>("long"),
      conversion<fixed_dtype<DType::Float16>>("half"),
      conversion<fixed_dtype<DType::Float32>>("float"),
      conversion<fixed_dtype<DType::Float64>>("double"),
      {.name = "cast",
       .signature = "Tensor input, DType dtype",
       .kernel = convert_all<given_dtype>,
       .draw = draw_cast,
       .paddle = {kByName | kBothInPlace, kNoComplex, {}, kRetypes | kDenseWrites, "(x, dtype)"}},
      {.name = "copy_",
       .signature = "Tensor input, Tensor other",
       .role = Role::Write,
       .traits = kPointwise | kOverwrites,
       .kernel = overwrite,
       .draw =
           [](Draw& draw) {
             draw.set(1, draw.paddle() ? draw.tensor(draw.self().dtype, draw.shape())
                                       : draw.peer(draw.self().dtype, draw.shape()));
           },
       .torch = {kMethod},
       .paddle = {kMethod, kAnyDType, {}, kDenseWrites | kEagerOnly | kNeedsElements}},
      {.name = "fill_",
       .signature = "Tensor input, Operand value",
       .role = Role::Write,
       .traits = kPointwise | kOverwrites | kFills,
       .kernel = fill,
       .draw = draw_fill,
       .torch = {kMethod},
       .paddle = {kMethod, kNoComplex, {}, kEagerOnly}},
      {.name = "zero_",
       .signature = "Tensor input",
       .role = Role::Write,
       .traits = kPointwise | kOverwrites | kFills,
       .kernel = [](Call& call) { call.give(call.make(call.layout().dtype, call.layout().shape)); },
       .torch = {kByName},
       .paddle = {kMethod, kNoComplex, {}, kEagerOnly}},
      {.name = "assign",
       .signature = "Tensor input",
       .traits = kPointwise,
       .kernel = copy,
       .paddle = {kFunction, kPaddleCopyable, {}, 0, "(x)"}},
      {.name = "assign",
       .signature = "Tensor input, Tensor output",
       .role = Role::Write,
       .traits = kPointwise | kOverwrites,
       .destination = 1,
       .kernel = overwrite,
       .draw =
           [](Draw& draw) {
             draw.set(1, draw.subject_name());
             draw.set(0, draw.tensor(draw.self().dtype, draw.shape()));
           },
       .paddle =
           {kFunction, kPaddleCopyable, {}, kDenseWrites | kWritesInStatic | kNeedsElements, "(x, output)"}},
      {.name = "increment",
       .signature = "Tensor input, Scalar value=1",
       .role = Role::Write,
       .kernel = increment,
       .draw =
           [](Draw& draw) {
             if (draw.needs(draw.self().numel() == 1) && draw.percent(50))
               draw.set(1, draw.scalar(draw.self().dtype));
           },
       .paddle = {kByName, kWide, {}, kWritesInStatic, "(x, value)"}},
  };
}

}  // namespace conform
