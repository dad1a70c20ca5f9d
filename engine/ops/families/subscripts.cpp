#include "engine/ops/families/families.h"
#include "engine/ops/geometry.h"
#include "engine/ops/positions.h"

namespace conform {
namespace {

using Kind = Arg::Kind;
using Items = std::span<const Arg>;

bool is_advanced(const Arg& item) { return item.is(Kind::Name) || item.is(Kind::List); }
bool is_mask(const Call& call, const Arg& item) {
  return item.is(Kind::Name) && call.layout(item).dtype == DType::Bool;
}

int dims_taken(const Call& call, const Arg& item) {
  if (item.is(Kind::None) || item.is(Kind::Ellipsis)) return 0;
  if (item.is(Kind::Name) && call.layout(item).rank() == 0) not_modelled("a 0-d tensor as an index");
  return is_mask(call, item) ? call.layout(item).rank() : 1;
}

// The result of basic indexing: the layout after the integers, slices and Nones are applied, and the
// dimension of that layout at which each advanced (tensor or list) index applies.
struct Basic {
  Layout layout;
  std::vector<std::pair<const Arg*, int>> advanced;
};

Layout apply_slice(const Call& call, const Layout& layout, int dim, const Arg& slice) {
  const std::int64_t step = slice.items[2].is(Kind::Int) ? Call::bounded(slice.items[2]) : 1;
  if (step == 0 || (step < 0 && !call.paddle())) reject(Precondition::Index, "a step of {}", step);
  Layout result = sliced(layout, dim, slice.items[0], slice.items[1], step);
  if (call.paddle() && result.shape[dim] == 0) not_modelled("an empty slice");
  return result;
}

Basic apply_basic(const Call& call, const Layout& whole, Items items) {
  int spare = whole.rank();
  for (const Arg& item : items) spare -= dims_taken(call, item);
  if (spare < 0) reject(Precondition::Index, "too many indices for {} dimensions", whole.rank());
  if (std::ranges::count(items, Kind::Ellipsis, &Arg::kind) > 1) not_modelled("a second '...'");
  Basic basic{whole};
  Layout& layout = basic.layout;
  Dims added;
  int dim = 0;
  for (const Arg& item : items) {
    if (item.is(Kind::Int)) {
      layout = selected(layout, dim, item.integer);
    } else if (item.is(Kind::Slice)) {
      layout = apply_slice(call, layout, dim++, item);
    } else if (item.is(Kind::None)) {
      layout.strides.insert(dim, dim < layout.rank() ? layout.strides[dim] * layout.shape[dim] : 1);
      added.push_back(dim);
      layout.shape.insert(dim++, 1);
    } else if (item.is(Kind::Ellipsis)) {
      dim += spare;
    } else {
      basic.advanced.emplace_back(&item, dim);
      dim += dims_taken(call, item);
    }
  }
  // Paddle adds the new dimensions last, so their strides follow the sliced sizes.
  for (int i = added.size() - 1; i >= 0 && call.paddle(); --i) {
    const auto next = static_cast<int>(added[i]) + 1;
    layout.strides[next - 1] = next < layout.rank() ? layout.strides[next] * layout.shape[next] : 1;
  }
  return basic;
}

// The offsets that one advanced item picks, as an int64 array.
Array offsets_of(Call& call, const Arg& item, const Layout& layout, int dim) {
  std::vector<std::int64_t> offsets;
  Dims shape;
  if (is_mask(call, item)) {
    Layout covered = call.layout(item);
    covered.offset = 0;
    for (int i = 0; i < covered.rank(); ++i) {
      if (covered.shape[i] != layout.shape[dim + i])
        reject(Precondition::Shape, "the mask's shape is not the tensor's");
      covered.strides[i] = layout.strides[dim + i];
    }
    offsets = true_places(call, item, covered.shape);
    const Positions all = positions_of(call, covered);
    for (std::int64_t& offset : offsets) offset = all.at[offset];
    shape = {call.count([&] { return std::ssize(offsets); })};
  } else {
    if (item.is(Kind::Name))
      offsets = read_indices(call, item, layout.shape[dim], {.negative = true, .int32 = true});
    for (const Arg& place : item.items)
      offsets.push_back(checked_index(call, place.integer, layout.shape[dim], true));
    for (std::int64_t& offset : offsets) offset *= layout.strides[dim];
    shape = item.is(Kind::Name) ? call.layout(item).shape : Dims{std::ssize(item.items)};
    if (numel(shape) == 0) not_modelled("an empty index");
  }
  Array array = call.make(DType::Int64, shape);
  for (std::size_t i = 0; i < array.data.size(); ++i) array.data[i] = Number::of_integer(offsets[i]);
  return array;
}

Positions advanced_positions(Call& call, Items items) {
  if (call.layout().numel() == 0) not_modelled("a tensor index into an empty tensor");
  const auto masks = std::ranges::count_if(items, [&](const Arg& item) { return is_mask(call, item); });
  const Basic basic = apply_basic(call, dense_layout(call), items);
  if (masks > 0 && basic.advanced.size() > 1) not_modelled("a mask beside another tensor index");
  if (call.paddle() &&
      std::ranges::any_of(items, [](const Arg& item) { return item.is(Kind::Int) || item.is(Kind::None); })) {
    not_modelled("an integer or None beside a tensor index");
  }
  if (call.paddle() && !is_strictly_contiguous(call.info(call.arg(0)))) {
    not_modelled("a tensor index into a strided tensor, which Paddle often gets wrong,");
  }
  if (basic.layout.numel() == 0) not_modelled("an empty slice beside a tensor index");

  std::vector<Array> picks;
  Dims picked;
  bool adjacent = true;
  for (std::size_t i = 0; i < basic.advanced.size(); ++i) {
    const auto [item, dim] = basic.advanced[i];
    picked = broadcast_shapes(picked, picks.emplace_back(offsets_of(call, *item, basic.layout, dim)).shape);
    adjacent = adjacent && dim == basic.advanced[0].second + static_cast<int>(i);
  }
  // As in NumPy, the indexed dimensions replace the advanced indices if those are adjacent, and otherwise
  // come first.
  Layout rest = basic.layout;
  for (auto next = basic.advanced.rbegin(); next != basic.advanced.rend(); ++next) {
    for (int left = dims_taken(call, *next->first); left > 0; --left) rest = selected(rest, next->second, 0);
  }
  const int place = adjacent ? basic.advanced[0].second : 0;
  Dims pick_strides = Dims::filled(rest.rank(), 0);
  for (int i = 0; i < picked.size(); ++i) {
    rest.shape.insert(place + i, picked[i]);
    rest.strides.insert(place + i, 0);
    pick_strides.insert(place + i, contiguous_strides(picked)[i]);
  }
  Positions positions = positions_of(call, rest);
  for (const Array& pick : picks) {
    const Array spread = gather(broadcast_to(pick, picked), rest.shape, pick_strides);
    for (std::size_t i = 0; i < positions.at.size(); ++i) positions.at[i] += spread.data[i].integer();
  }
  return positions;
}

void basic_view(Call& call) {
  const Items items = call.arg(1).items;
  if (std::ranges::none_of(items, is_advanced))
    call.give_part(apply_basic(call, call.layout(), items).layout);
}

void getitem(Call& call) {
  const Items items = call.arg(1).items;
  give_taken(call, advanced_positions(call, items)).order_known = call.paddle() && is_advanced(items[0]);
}

// Returns the value to assign, broadcast to `shape`. It may have extra leading dimensions of size 1.
Array assigned(Call& call, const Dims& shape) {
  const DType dtype = call.layout().dtype;
  if (call.arg(2).is_scalar()) return call.operand(call.arg(2), dtype, shape);
  if (call.layout(2).dtype != dtype &&
      (is_complex(call.layout(2).dtype) || (!call.paddle() && call.layout(2).rank() == 0))) {
    not_modelled("a value of this dtype");
  }

  Array value = cast(call.array(2), dtype);
  while (value.rank() > shape.size() && value.shape[0] == 1) value.shape.erase(0);
  return broadcast_to(std::move(value), shape);
}

void put_at(Call& call, bool accumulate) {
  const Positions positions = advanced_positions(call, call.arg(1).items);
  const bool casts = call.paddle() && call.op().role == Role::Write;
  if (call.arg(2).is(Kind::Name) && !casts) same_dtype_array(call, 2);
  give_replaced(call, positions, assigned(call, positions.shape), accumulate);
}

void setitem(Call& call) {
  const Items items = call.arg(1).items;
  if (std::ranges::any_of(items, is_advanced)) return put_at(call, false);
  call.give(assigned(call, apply_basic(call, dense_layout(call), items).layout.shape));
}

void index_put(Call& call) {
  if (call.paddle() && call.in_place() && call.arg(0).by_keyword)
    not_modelled("a call by keywords, which crashes Paddle,");
  for (const Arg& item : call.arg(1).items) {
    if (call.paddle() && is_mask(call, item)) not_modelled("a mask");
  }
  put_at(call, call.flag(3));
}

// The next three functions draw subscript items, and append the sizes that those select to `part`.
Arg draw_slice(Draw& draw, std::int64_t size, Dims& part) {
  Arg slice{.kind = Kind::Slice, .items = std::vector<Arg>(3)};
  if (draw.no_op()) {
    if (draw.percent(40)) slice.items[0] = Arg::of_int(0);
    if (draw.percent(20)) slice.items[1] = Arg::of_int(size);
  } else if (draw.paddle() && draw.percent(10)) {
    slice.items[2] = Arg::of_int(-1);
  } else if (size > 0) {
    const std::int64_t start = draw.percent(55) ? draw.below(size) : 0;
    const std::int64_t stop =
        draw.percent(50) ? draw.between(start + (draw.paddle() || !draw.percent(4) ? 1 : 0), size) : size;
    if (start > 0) slice.items[0] = Arg::of_int(draw.spell(start, size));
    if (stop < size) slice.items[1] = Arg::of_int(draw.spell(stop, size));
    const std::int64_t step = draw.percent(25) ? draw.between(2, 3) : 1;
    if (step > 1) slice.items[2] = Arg::of_int(step);
    size = (stop - start + step - 1) / step;
  }
  part.push_back(size);
  return slice;
}

void draw_basic(Draw& draw, std::vector<Arg>& items, Dims& part) {
  const Dims& shape = draw.shape();
  const int count = shape.empty() ? 0 : 1 + draw.below(shape.size());
  const bool from_back = count == 0 || draw.percent(12);
  int dim = 0;
  if (from_back) items.push_back({.kind = Kind::Ellipsis});
  for (; from_back && dim < shape.size() - count; ++dim) part.push_back(shape[dim]);
  for (const int end = dim + count; dim < end; ++dim) {
    if (shape.size() < 4 && draw.percent(5)) {
      items.push_back(Arg::none());
      part.push_back(1);
    }
    const bool one = shape[dim] > 0 && draw.percent(35);
    items.push_back(one ? Arg::of_int(draw.spell(draw.below(shape[dim]), shape[dim]))
                        : draw_slice(draw, shape[dim], part));
  }
  for (; dim < shape.size(); ++dim) part.push_back(shape[dim]);
}

// Returns false if it drew a mask, because the shape of the selected part is then unknown.
bool draw_advanced(Draw& draw, std::vector<Arg>& items, Dims& part, bool distinct, bool tensors_only) {
  const Dims& shape = draw.shape();
  if (!tensors_only && draw.data_dependent()) {
    Dims covered = shape;
    while (covered.size() > 1 && draw.percent(30)) covered.erase(covered.size() - 1);
    items.push_back(draw.tensor(DType::Bool, covered));
    return false;
  }
  int dim = 0;
  for (const int skip = tensors_only ? 0 : draw.below(shape.size()); dim < skip; ++dim) {
    items.push_back({.kind = Kind::Slice, .items = std::vector<Arg>(3)});
    part.push_back(shape[dim]);
  }
  const std::int64_t count = draw.index_count(shape[dim], distinct);
  part.push_back(count);
  if (!tensors_only && count <= kMaxRank && draw.percent(20)) {
    Dims places;
    for (std::int64_t i = 0, first = draw.below(shape[dim]); i < count; ++i)
      places.push_back((first + i) % shape[dim]);
    items.push_back(Arg::of_ints(places));
  } else {
    const std::int64_t low = draw.percent(15) ? -shape[dim] : 0;
    items.push_back(draw.index({count}, low, low + shape[dim], distinct));
  }
  if (++dim < shape.size() && draw.percent(25)) items.push_back(draw.index({count}, 0, shape[dim++], false));
  for (; dim < shape.size(); ++dim) part.push_back(shape[dim]);
  return true;
}

void draw_subscript(Draw& draw) {
  const bool assigns = draw.statement().op->role == Role::Write;
  std::vector<Arg> items;
  Dims part;
  bool shaped = true;
  if (draw.rank() > 0 && draw.self().numel() > 0 &&
      (!draw.paddle() || is_strictly_contiguous(draw.subject())) && draw.percent(assigns ? 35 : 15)) {
    shaped = draw_advanced(draw, items, part, assigns, false);
  } else {
    draw_basic(draw, items, part);
  }
  draw.set(1, Arg::of_list(std::move(items), Arg::Brackets::Bare));
  if (!assigns) return;
  if (!part.empty() && draw.percent(15)) part.erase(0);
  draw.set(
      2, shaped && draw.percent(55) ? draw.tensor(draw.self().dtype, part) : draw.scalar(draw.self().dtype));
}

void draw_index_put(Draw& draw) {
  if (!draw.needs_elements(1)) return;
  const bool accumulate = draw.self().dtype != DType::Bool && draw.percent(35);
  std::vector<Arg> items;
  Dims part;
  draw_advanced(draw, items, part, !accumulate, true);
  draw.set(1, Arg::of_list(std::move(items), Arg::Brackets::Round));
  draw.set(2, draw.tensor(draw.self().dtype, draw.percent(20) ? Dims() : part));
  if (accumulate) draw.set(3, Arg::of_bool(true));
}

}  // namespace

std::vector<Op> subscript_ops() {
  return {
      {.name = "getitem",
       .signature = "Tensor input, Subscript index",
       .role = Role::MaybeView,
       .traits = kDataDependent,
       .view = basic_view,
       .kernel = getitem,
       .draw = draw_subscript,
       .torch = {kSubscript},
       .paddle = {kSubscript, kPaddleViews, {}, kCheckedView | kNeedsElements}},
      {.name = "setitem",
       .signature = "Tensor input, Subscript index, Operand value",
       .role = Role::Write,
       .traits = kOverwrites,
       .view = basic_view,
       .kernel = setitem,
       .draw = draw_subscript,
       .torch = {kSubscript},
       .paddle = {kSubscript, kPaddleCopyable, {}, kWritesInStatic | kNeedsRank | kNeedsElements}},
  };
}

Op index_put_op() {
  return {.name = "index_put",
          .signature = "Tensor input, Tensors indices, Tensor values, Bool accumulate=False",
          .traits = kAccumulates,
          .kernel = index_put,
          .draw = draw_index_put,
          .torch = {kByName | kBothInPlace},
          .paddle = {kByName | kBothInPlace,
                     kPaddleCopyable,
                     {},
                     kWritesInStatic | kNeedsElements,
                     "(x, indices, value, accumulate)"}};
}

}  // namespace conform
