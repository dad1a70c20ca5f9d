#include "engine/ops/writes.h"

#include "engine/tensor/promotion.h"

namespace conform {
namespace {

bool is_expanded(const Layout& layout) {
  for (int i = 0; i < layout.rank(); ++i) {
    if (layout.shape[i] > 1 && layout.strides[i] == 0) return true;
  }
  return false;
}

// The overlap that PyTorch detects. It checks only dense tensors, and only by their byte ranges and strides.
enum class Seen : std::uint8_t { Nothing, Full, Partial };

Seen overlap_seen_by_torch(const Layout& a, const Layout& b) {
  if (!is_dense(a) || !is_dense(b)) return Seen::Nothing;
  if (byte_span(a) != byte_span(b)) return Seen::Partial;
  return a.strides == b.strides ? Seen::Full : Seen::Partial;
}

void retype_in_paddle(const Call& call, Effect& effect, const Layout& region) {
  if (role_of(call.statement(), call.dialect()) != Role::Retype)
    not_modelled("a write that changes its destination's dtype");

  effect.kind = Effect::Kind::Rebind;
  effect.layout = contiguous_layout(effect.value.dtype, region.shape);
  effect.invalidates_old_block = true;
}

}  // namespace

NameId destination_of(const Statement& statement, std::size_t index) {
  if (statement.form == Form::Out) return statement.out;
  const Arg& destination = statement.args[statement.op->destination];
  return destination.is(Arg::Kind::List) ? destination.items[index].name() : destination.name();
}

void make_write(const Call& call, Effect& effect, NameId destination, const Layout& region) {
  const bool out = call.statement().form == Form::Out;
  if (effect.value.shape != region.shape) {
    if (out || (call.paddle() && (call.op().has(kFills) || !call.op().has(kPointwise))))
      not_modelled("a write that resizes its destination");
    reject(Precondition::Shape, "cannot write shape {} into a tensor of shape {}",
           to_string(effect.value.shape), to_string(region.shape));
  }
  effect.kind = Effect::Kind::Write;
  effect.tensor = destination;
  effect.layout = region;
  if (call.paddle() && !call.info(Arg::of_name(destination)).order_known)
    not_modelled("a write to a tensor of unknown strides");
  if (call.paddle() && (out || (call.variant().quirks & kDenseWrites) != 0) &&
      !is_strictly_contiguous(call.info(Arg::of_name(destination)))) {
    not_modelled("Paddle's dense write into a strided tensor");
  }

  const DType dtype = effect.value.dtype;
  if (dtype == region.dtype) return;
  if (call.paddle()) return retype_in_paddle(call, effect, region);
  // Whether an op casts its result to the dtype of `out` varies from kernel to kernel.
  if (!call.op().has(kPointwise) || (out && can_cast(dtype, region.dtype) && dtype != DType::Bool)) {
    not_modelled("a result of another dtype than its destination's");
  }
  if (!can_cast(dtype, region.dtype)) {
    reject(Precondition::DType, "cannot write {} into a tensor of {}", to_string(dtype),
           to_string(region.dtype));
  }
  if (category(dtype) == Category::Integer && is_integral(region.dtype) && region.dtype != DType::UInt8) {
    for (Number number : effect.value.data) {
      if (!in_range(region.dtype, number.integer())) throw Undefined("signed overflow");
    }
  }
  effect.value = cast(std::move(effect.value), region.dtype);
}

void check_overlap(const Call& call, const Effect& effect, std::size_t index, Outcome& outcome) {
  const Statement& statement = call.statement();
  const Op& op = call.op();
  const TensorInfo& target = call.info(Arg::of_name(effect.tensor));
  const Layout& region = effect.kind == Effect::Kind::Write ? effect.layout : target.layout;
  const bool lists = statement.args[0].is(Arg::Kind::List) && statement.form != Form::Out;
  // Assignment to a basic subscript works element by element, and so does a foreach op on each list item.
  const bool elementwise = op.has(kPointwise) || lists || (op.has(kOverwrites) && effect.touched.empty());
  const bool checked = !call.paddle() && (op.has(kNoOverlap) || (op.has(kPointwise) && !op.has(kFills)));

  if (region.numel() == 0) {
    if (is_expanded(region)) not_modelled("a write to an empty expanded tensor");
    return;
  }
  if (self_overlaps(region)) {
    // `copy_` returns early if its source is its destination.
    bool to_itself = op.has(kOverwrites) && op.has(kPointwise);
    for_each_name(statement.args,
                  [&](const Arg& name) { to_itself = to_itself && call.info(name).memory == target.memory; });
    if (checked && is_expanded(region) && !to_itself) {
      reject(Precondition::Aliasing, "several elements of the destination are one memory location");
    }
    throw Undefined("a write to a self-overlapping tensor");
  }

  const auto check_source = [&](const Arg& name, bool aligned) {
    const TensorInfo& source = call.info(name);
    if (source.memory != target.memory || !overlaps(source.layout, region)) return;
    if (effect.kind == Effect::Kind::Rebind && source.object == target.object) {
      reject(Precondition::Aliasing, "the destination is retyped before it is read as an operand");
    }
    if ((call.variant().quirks & kComposite) != 0) not_modelled("an operand in the destination's memory");
    const bool same = same_elements(source.layout, region);
    if (checked && aligned) {
      const Seen seen =
          source.object == target.object ? Seen::Full : overlap_seen_by_torch(source.layout, region);
      // Here the strides of dimensions of size 1 decide between full and partial overlap, and the engine
      // doesn't track those.
      if (source.object != target.object && seen != Seen::Nothing &&
          byte_span(source.layout) == byte_span(region) && source.layout.rank() == region.rank() &&
          std::ranges::count(region.shape, 1) > 0) {
        outcome.guesses_layout = true;
      }
      if (seen == Seen::Partial || (seen == Seen::Full && op.has(kNoOverlap))) {
        if (!target.order_known || outcome.guesses_layout)
          not_modelled("overlap in a layout that eager is free to choose");
        reject(Precondition::Aliasing, "an operand shares memory with the destination");
      }
    }

    if (!(same && elementwise && aligned && effect.kind == Effect::Kind::Write)) {
      throw Undefined("a source that partly overlaps the destination of the same op");
    }
    outcome.guesses_layout |=
        !call.paddle() && source.object != target.object && std::ranges::count(region.shape, 1) > 0;
  };
  for (std::size_t parameter = 0; parameter < statement.args.size(); ++parameter) {
    const Arg& arg = statement.args[parameter];
    const bool is_destination = statement.form != Form::Out && static_cast<int>(parameter) == op.destination;
    if (arg.is(Arg::Kind::Name) && !is_destination) check_source(arg, true);
    for (std::size_t item = 0; item < arg.items.size(); ++item) {
      if (!arg.items[item].is(Arg::Kind::Name) || (is_destination && item == index)) continue;
      check_source(arg.items[item], !lists || item == index);
    }
  }
}

}  // namespace conform
