#include "engine/ops/memory_order.h"

namespace conform {
namespace {

// Returns dense strides that order the dimensions as the operands do. For each pair of dimensions, the first
// operand whose strides order them decides. A broadcast dimension does not count.
Dims strides_following(const std::vector<Layout>& operands, const Dims& shape) {
  const auto is_outer = [&](int a, int b) -> std::optional<bool> {
    for (const Layout& operand : operands) {
      if (operand.strides[a] == 0 || operand.strides[b] == 0) continue;
      if (operand.strides[a] != operand.strides[b]) return operand.strides[a] > operand.strides[b];
      if (shape[a] > shape[b]) return true;
    }
    return std::nullopt;
  };
  std::array<int, kMaxRank> inner_first{};
  for (int i = 0; i < shape.size(); ++i) {
    inner_first[i] = shape.size() - 1 - i;
    for (int moving = i, other = i - 1; other >= 0; --other) {
      const std::optional<bool> swap = is_outer(inner_first[other], inner_first[moving]);
      if (!swap) continue;
      if (!*swap) break;
      std::swap(inner_first[other], inner_first[moving]);
      moving = other;
    }
  }
  Dims strides = shape;
  std::int64_t stride = 1;
  for (int i = 0; i < shape.size(); ++i) {
    strides[inner_first[i]] = stride;
    stride *= shape[inner_first[i]];
  }
  return strides;
}

}  // namespace

void lay_out(const Call& call, Effect& effect) {
  const Dims& shape = effect.value.shape;
  effect.layout = contiguous_layout(effect.value.dtype, shape);
  if (numel(shape) == 0) effect.order_known = true;
  if (call.paddle() || numel(shape) == 0) return;
  if (std::ranges::count_if(shape, [](std::int64_t size) { return size > 1; }) < 2) return;

  bool contiguous = true;
  bool no_broadcast = true;  // With broadcasting, the strides of dimensions of size 1 would matter.
  for_each_name(call.statement().args, [&](const Arg& name) {
    const TensorInfo& info = call.info(name);
    contiguous = contiguous && is_contiguous(info.layout);
    no_broadcast = no_broadcast && (info.layout.shape == shape || info.layout.rank() == 0);
    effect.order_known = effect.order_known && info.order_known;
  });
  if (!no_broadcast && call.op().has(kKeepsOrder) && std::ranges::count(shape, 1) > 0)
    effect.order_known = false;
  if (contiguous) return;
  if (!call.op().has(kKeepsOrder)) {
    effect.order_known = false;
    return;
  }

  std::vector<Layout> operands;
  for_each_name(call.statement().args, [&](const Arg& name) {
    const Layout& layout = call.layout(name);
    if (layout.rank() == 0 || !broadcasts_to(layout.shape, shape)) return;
    operands.push_back(broadcast_to(layout, shape));
    effect.order_known = effect.order_known && no_broadcast && !self_overlaps(layout);
  });
  effect.layout.strides = strides_following(operands, shape);
  // A composite op creates temporaries, so the order is uncertain if the operands have different strides.
  for (const Layout& operand : operands) {
    if (operands.size() > 1 && operand.strides != operands[0].strides) effect.order_known = false;
  }
}

}  // namespace conform
