#include "engine/ops/families/families.h"
#include "engine/ops/geometry.h"

namespace conform {
namespace {

Layout swapped(Layout layout, int a, int b) {
  if (layout.rank() == 0) return layout;
  std::swap(layout.shape[a], layout.shape[b]);
  std::swap(layout.strides[a], layout.strides[b]);
  return layout;
}

Layout permuted(const Layout& layout, const Dims& order) {
  Layout result = layout;
  for (int i = 0; i < layout.rank(); ++i) {
    result.shape[i] = layout.shape[static_cast<int>(order[i])];
    result.strides[i] = layout.strides[static_cast<int>(order[i])];
  }
  return result;
}

void transpose(Call& call) { call.give_view(swapped(call.layout(), call.dim(1), call.dim(2))); }

void transpose_matrix(Call& call) {
  const int rank = call.layout().rank();
  if (rank > 2) reject(Precondition::Shape, "needs at most 2 dimensions, found {}", rank);
  if (rank < 2 && call.paddle()) return call.give_same();
  call.give_view(swapped(call.layout(), 0, std::max(rank - 1, 0)));
}

void transpose_last(Call& call) {
  const int rank = call.layout().rank();
  if (rank == 0) not_modelled("a 0-d operand");
  if (rank == 1) reject(Precondition::Shape, "needs 2 dimensions or more");
  call.give_view(swapped(call.layout(), rank - 2, rank - 1));
}

void reverse_dims(Call& call) {
  Layout layout = call.layout();
  if (layout.rank() < 2 && call.paddle()) return call.give_same();
  std::ranges::reverse(layout.shape);
  std::ranges::reverse(layout.strides);
  call.give_view(layout);
}

void permute(Call& call) {
  const int rank = call.layout().rank();
  if (call.ints(1).size() != rank && call.paddle()) not_modelled("a partial order");
  if (call.ints(1).size() != rank)
    reject(Precondition::Shape, "orders {} dimensions of {}", call.ints(1).size(), rank);
  call.give_view(permuted(call.layout(), distinct_dims(call.ints(1), rank)));
}

void draw_permutation(Draw& draw) {
  Dims order;
  const bool keep = draw.no_op();
  for (int i = 0; i < draw.rank(); ++i) order.insert(keep ? i : draw.below(i + 1), i);
  draw.set(1, order);
}

void movedim(Call& call) {
  Dims order;
  const int source = call.dim(1);
  const int destination = call.dim(2);
  for (int i = 0; i < call.layout().rank(); ++i) {
    if (i != source) order.push_back(i);
  }
  order.insert(destination, source);
  call.give_view(permuted(call.layout(), order));
}

void narrow(Call& call) {
  if (call.paddle() && call.layout().offset != 0)
    not_modelled("an operand with an offset, which Paddle loses,");
  const int dim = dim_of_ranked(call, 1);
  const std::int64_t size = call.layout().shape[dim];
  const std::int64_t start = call.integer(2) < 0 ? call.integer(2) + size : call.integer(2);
  const std::int64_t length = call.integer(3);
  if (start < 0 || length < 0 || start + length > size) {
    reject(Precondition::Index, "{} elements from {} don't fit in size {}", length, call.integer(2), size);
  }
  call.give_view(narrowed(call.layout(), dim, start, length));
}

void draw_narrow(Draw& draw) {
  if (!draw.needs_elements(1) || !draw.needs(!draw.paddle() || draw.self().offset == 0)) return;
  const std::int64_t size = draw.shape()[draw.dim(1)];
  const bool whole = draw.no_op();
  const std::int64_t start = whole ? 0 : draw.below(size);
  draw.set(2, draw.spell(start, size));
  draw.set(3, whole ? size : draw.between(1, size - start));
}

void unfold(Call& call) {
  if (call.paddle() && call.integer(1) < -call.layout().rank()) not_modelled("a dimension out of range");
  const int dim = call.dim(1);
  const std::int64_t size = call.integer(2);
  const std::int64_t step = call.integer(3);
  Layout layout = call.layout();
  if (call.paddle() && size <= 0) not_modelled("an empty window");
  if (size < 0 || size > layout.shape[dim] || step <= 0) {
    reject(Precondition::Index, "windows of {} every {} don't fit in size {}", size, step, layout.shape[dim]);
  }
  layout.shape[dim] = (layout.shape[dim] - size) / step + 1;
  layout.shape.push_back(size);
  layout.strides.push_back(layout.strides[dim]);
  layout.strides[dim] *= layout.shape[dim] > 1 ? step : 1;
  call.give_view(layout);
}

void draw_unfold(Draw& draw) {
  if (!draw.needs_elements(1) || !draw.needs(draw.rank() < 4)) return;
  const std::int64_t size = draw.between(1, std::min<std::int64_t>(draw.shape()[draw.dim(1)], 3));
  draw.set(2, size);
  draw.set(3, draw.percent(25) ? 1 : size + draw.below(3));
}

void expand_to(Call& call, Dims shape) {
  const Layout& layout = call.layout();
  const int lead = shape.size() - layout.rank();
  for (int i = std::max(lead, 0); i < shape.size(); ++i) {
    if (shape[i] == -1) shape[i] = layout.shape[i - lead];
  }
  if (call.paddle() && (shape.empty() || *std::ranges::min_element(shape) <= 0))
    not_modelled("no size, or one below 1,");
  check_shape(shape);
  call.give_view(broadcast_to(layout, shape));
}
void expand(Call& call) { expand_to(call, call.ints(1)); }

Dims draw_expansion(Draw& draw) {
  Dims shape = draw.shape();
  if (draw.no_op()) return shape;
  for (std::int64_t& size : shape) size = size == 1 ? draw.between(1, 3) : size;
  if (shape == draw.shape() && shape.size() < 4) shape.insert(0, draw.between(1, 3));
  return shape;
}

void draw_expand(Draw& draw) {
  Dims shape = draw_expansion(draw);
  if (draw.rank() > 0 && shape.back() == draw.shape().back() && draw.percent(25)) shape.back() = -1;
  draw.set(1, shape);
}

void give_pieces(Call& call, int dim, const std::vector<std::int64_t>& lengths) {
  std::int64_t start = 0;
  for (const std::int64_t length : lengths) {
    call.give_view(narrowed(call.layout(), dim, start, length));
    start += length;
  }
}

// Returns `count`, or throws TooLarge if one statement may not return that many tensors.
std::int64_t piece_count(std::int64_t count) {
  constexpr std::int64_t kLimit = 1000;
  if (count > kLimit) throw TooLarge(fmt::format("{} pieces are past the limit of {}", count, kLimit));
  return count;
}

void split_every(Call& call, int dim, std::int64_t length) {
  const std::int64_t size = call.layout().shape[dim];
  std::vector<std::int64_t> lengths(piece_count((size + length - 1) / length), length);
  lengths.back() = size - length * (std::ssize(lengths) - 1);
  give_pieces(call, dim, lengths);
}

std::int64_t positive(const Call& call, int parameter) {
  if (call.integer(parameter) <= 0) {
    reject(Precondition::Shape, "'{}' must be positive", call.op().parameters[parameter].name);
  }
  return call.integer(parameter);
}

void chunk(Call& call) {
  const int dim = dim_of_ranked(call, 2);
  const std::int64_t size = call.layout().shape[dim];
  if (call.paddle() && (call.integer(1) <= 0 || size % call.integer(1) != 0))
    not_modelled("chunks of unequal sizes");
  const std::int64_t chunks = positive(call, 1);
  split_every(call, dim, (size + chunks - 1) / chunks);
}

void split_by_sizes(Call& call) {
  const int dim = dim_of_ranked(call, 2);
  const Dims sizes = call.ints(1);
  std::int64_t total = 0;
  for (const std::int64_t size : sizes) {
    if (size < 0) not_modelled("a negative size");
    total += size;
  }
  if (total != call.layout().shape[dim]) {
    reject(Precondition::Shape, "sizes {} don't add up to {}", to_string(sizes), call.layout().shape[dim]);
  }
  give_pieces(call, dim, {sizes.begin(), sizes.end()});
}

void split_evenly(Call& call, int dim) {
  const std::int64_t size = call.layout().shape[dim];
  const std::int64_t count = piece_count(positive(call, 1));
  std::vector<std::int64_t> lengths(count, size / count);
  for (std::int64_t i = 0; i < size % count; ++i) ++lengths[i];
  give_pieces(call, dim, lengths);
}

// For hsplit, vsplit and dsplit, which split a fixed dimension into equal pieces.
template <int Dim>
int fixed_dim(int rank) {
  return Dim == 1 && rank == 1 ? 0 : Dim;
}

template <int Dim>
Op fixed_split(std::string_view name) {
  constexpr int kRank = Dim == 1 ? 1 : Dim == 0 ? 2 : 3;
  const auto split_view = [](Call& call) {
    const Dims& shape = call.layout().shape;
    if (shape.size() < kRank || shape[fixed_dim<Dim>(shape.size())] % positive(call, 1) != 0) {
      reject(Precondition::Shape, "shape {} has no {} equal pieces", to_string(shape), call.integer(1));
    }
    split_evenly(call, fixed_dim<Dim>(shape.size()));
  };
  const auto draw_count = [](Draw& draw) {
    if (!draw.needs_elements(kRank)) return;
    std::int64_t count = draw.between(2, 3);
    while (draw.shape()[fixed_dim<Dim>(draw.rank())] % count != 0) --count;
    draw.set(1, count);
  };
  return {.name = name,
          .signature = "Tensor input, Int sections",
          .role = Role::View,
          .traits = kTuple,
          .view = split_view,
          .draw = draw_count,
          .torch = {kByName, kAnyDType, {}, kNeedsElements}};
}

// Draws the dimension to split, and returns its size.
std::int64_t draw_split_dim(Draw& draw) { return draw.needs_elements(1) ? draw.shape()[draw.dim(2)] : 1; }

void draw_sizes(Draw& draw) {
  const std::int64_t size = draw_split_dim(draw);
  const std::int64_t first = draw.between(1, size);
  draw.set(1, first == size ? Dims{size} : Dims{first, size - first});
}

void draw_piece_count(Draw& draw) {
  const std::int64_t size = draw_split_dim(draw);
  const std::int64_t count = draw.between(1, std::min<std::int64_t>(size, 3));
  draw.set(1, draw.paddle() && size % count != 0 ? 1 : count);
}

void unbind(Call& call) {
  const int dim = dim_of_ranked(call, 1);
  for (std::int64_t i = 0, count = piece_count(call.layout().shape[dim]); i < count; ++i) {
    call.give_view(selected(call.layout(), dim, i));
  }
}

void as_strided(Call& call) {
  const TensorInfo& info = call.info(call.arg(0));
  const Layout& layout = info.layout;
  if (call.paddle() && (call.given(3) ? call.integer(3) : layout.offset) != 0)
    not_modelled("an offset, which Paddle counts in bytes,");
  const Layout view = strided(call, 1, layout.offset);
  if (view.numel() == 0) not_modelled("an empty strided view");
  if (byte_span(view).second > info.memory_bytes) {
    if (call.paddle()) throw Undefined("as_strided outside its operand");
    reject(Precondition::Index, "the view ends past the tensor's memory");
  }
  // A compiler may lay out an intermediate in any order of dimensions, and may allocate only the part that a
  // view covers.
  const bool plain = is_contiguous(layout) && layout.numel() * byte_size(layout.dtype) == info.memory_bytes &&
                     std::ranges::count_if(layout.shape, [](std::int64_t size) { return size > 1; }) <= 1 &&
                     info.order_known;
  if (info.intermediate && !plain)
    throw Undefined("as_strided on an intermediate whose layout the compiler may choose");
  if (!covers(layout, view)) throw Undefined("as_strided outside its operand");
  call.give_view(view);
}

void draw_as_strided(Draw& draw) {
  const TensorInfo& info = draw.subject();
  const bool whole =
      draw.rank() == 1 && draw.self().numel() * byte_size(draw.self().dtype) == info.memory_bytes;
  if (draw.needs_elements(0) && draw.needs(is_dense(draw.self()) && (whole || !info.intermediate)) &&
      draw.needs(!draw.paddle() || draw.self().offset == 0)) {
    draw_strided(draw, 1);
  }
}

Layout as_pairs(const Call& call) {
  Layout layout = call.layout();
  layout.dtype = DType::Float32;
  for (std::int64_t& stride : layout.strides) stride *= 2;
  layout.offset *= 2;
  layout.shape.push_back(2);
  layout.strides.push_back(1);
  return layout;
}

template <int Part>
void complex_part(Call& call) {
  if (!is_complex(call.layout().dtype)) return call.give_same();
  call.give_view(selected(as_pairs(call), call.layout().rank(), Part));
}

bool holds_pairs(const Layout& layout) {
  const int last = layout.rank() - 1;
  return last >= 0 && layout.shape[last] == 2 && layout.strides[last] == 1 && layout.offset % 2 == 0 &&
         std::all_of(layout.strides.begin(), layout.strides.end() - 1,
                     [](std::int64_t stride) { return stride % 2 == 0; });
}

void view_as_complex(Call& call) {
  Layout layout = call.layout();
  if (!holds_pairs(layout)) {
    if (call.paddle() || std::ranges::count(layout.shape, 1) > 0)
      not_modelled("a layout that holds no pairs");
    reject(Precondition::Shape, "needs aligned pairs along the last dimension");
  }
  layout = selected(layout, layout.rank() - 1, 0);
  layout.dtype = DType::Complex64;
  for (std::int64_t& stride : layout.strides) stride /= 2;
  layout.offset /= 2;
  call.give_view(layout);
}

Op view(Op op) {
  op.role = Role::View;
  return op;
}

std::vector<Op> reorderings() {
  constexpr std::string_view kTwoDims = "Tensor input, Dim dim0, Dim dim1";
  const auto matrices = [](Draw& draw) { draw.needs(draw.rank() >= 2); };
  const auto itself = [](Call& call) { call.give_same(); };
  const auto two_dims = [](Draw& draw) { draw.dims(1, 2); };
  return {
      view({.name = "transpose",
            .signature = kTwoDims,
            .view = transpose,
            .draw = two_dims,
            .torch = {kByName | kInPlace},
            .paddle = {kByName, kPaddleViews, {}, kCheckedView | kNeedsRank, "(input, dim0, dim1)"}}),
      view({.name = "swapaxes",
            .signature = "Tensor input, Dim axis0, Dim axis1",
            .view = transpose,
            .draw = two_dims,
            .torch = {kByName | kInPlace}}),
      view({.name = "t",
            .signature = "Tensor input",
            .view = transpose_matrix,
            .draw = [](Draw& draw) { draw.needs(draw.rank() <= 2); },
            .torch = {kByName | kInPlace},
            .paddle = {kByName | kBothInPlace, kPaddleViews, {}, kCheckedView}}),
      view({.name = "T",
            .signature = "Tensor input",
            .view = reverse_dims,
            .draw = [](Draw& draw) { draw.needs(draw.rank() == 2); },
            .torch = {kAttribute},
            .paddle = {kAttribute, kPaddleViews, {}, kCheckedView | kNeedsRank}}),
      view({.name = "mT",
            .signature = "Tensor input",
            .view = transpose_last,
            .draw = matrices,
            .torch = {kAttribute},
            .paddle = {kAttribute, kPaddleViews, {}, kCheckedView}}),
      view({.name = "mH",
            .signature = "Tensor input",
            .view = transpose_last,
            .draw = matrices,
            .torch = {kAttribute, kNoComplex}}),
      view({.name = "adjoint",
            .signature = "Tensor input",
            .view = transpose_last,
            .draw = matrices,
            .torch = {kByName, kNoComplex}}),
      view({.name = "conj", .signature = "Tensor input", .view = itself, .torch = {kByName, kNoComplex}}),
      view({.name = "positive",
            .signature = "Tensor input",
            .view = itself,
            .torch = strictly(kByName, kNumbers)}),
      view({.name = "permute",
            .signature = "Tensor input, Dims dims",
            .view = permute,
            .draw = draw_permutation,
            .torch = {kByName},
            .paddle =
                {kByName | kBothInPlace, kPaddleViews, {}, kCheckedView | kNeedsRank, "transpose(x, perm)"}}),
      view({.name = "movedim",
            .signature = "Tensor input, Dim source, Dim destination",
            .view = movedim,
            .draw = two_dims,
            .torch = {kByName},
            .paddle =
                {kByName, kPaddleViews, {}, kCheckedView | kNeedsRank, "moveaxis(x, source, destination)"}}),
      view({.name = "detach",
            .signature = "Tensor input",
            .view = [](Call& call) { call.give_part(call.layout()); },
            .torch = {kByName},
            .paddle = {kMethod, kPaddleViews}}),
  };
}

std::vector<Op> windows() {
  return {
      view({.name = "narrow",
            .signature = "Tensor input, Dim dim, Int start, Int length",
            .view = narrow,
            .draw = draw_narrow,
            .torch = {kByName},
            .paddle = {kByName, kPaddleViews, {}, kCheckedView | kNeedsElements | kEagerOnly}}),
      view({.name = "select",
            .signature = "Tensor input, Dim dim, Int index",
            .view =
                [](Call& call) {
                  call.give_view(selected(call.layout(), dim_of_ranked(call, 1), call.integer(2)));
                },
            .draw = [](Draw& draw) { draw_selection(draw, 1); },
            .torch = {kByName}}),
      view({.name = "diagonal",
            .signature = "Tensor input, Int offset=0, Dim dim1=0, Dim dim2=1",
            .view = [](Call& call) { call.give_view(diagonal_of(call, call.layout(), 1)); },
            .draw = [](Draw& draw) { draw_diagonal(draw, 1); },
            .torch = {kByName},
            .paddle =
                {kByName, kPaddleViews, {}, kCheckedView | kNeedsElements, "(x, offset, axis1, axis2)"}}),
      view({.name = "unfold",
            .signature = "Tensor input, Dim dimension, Int size, Int step",
            .view = unfold,
            .draw = draw_unfold,
            .torch = {kMethod, kAnyDType, {}, kNeedsRank},
            .paddle = {kByName, kPaddleViews, {}, kNeedsRank | kEagerOnly, "(x, axis, size, step)"}}),
      view({.name = "as_strided",
            .signature = "Tensor input, Ints size, Ints stride, Int storage_offset=None",
            .traits = kDependsOnStrides,
            .view = as_strided,
            .draw = draw_as_strided,
            .torch = {kByName | kBothInPlace},
            .paddle = {kByName, kPaddleViews, {}, kEagerOnly, "(x, shape, stride, offset)"}}),
      view({.name = "expand",
            .signature = "Tensor input, Ints size",
            .traits = kExpandsOrBitcasts,
            .view = expand,
            .draw = draw_expand,
            .torch = {kMethod},
            .paddle = {kByName, kAnyDType, {}, kCopies | kNeedsElements, "(x, shape)"}}),
      view({.name = "broadcast_to",
            .signature = "Tensor input, Ints size",
            .traits = kExpandsOrBitcasts,
            .view = expand,
            .draw = draw_expand,
            .torch = {kByName},
            .paddle = {kByName, kAnyDType, {}, kCopies | kNeedsElements, "(x, shape)"}}),
      view({.name = "expand_as",
            .signature = "Tensor input, Tensor other",
            .view = [](Call& call) { expand_to(call, call.layout(1).shape); },
            .draw = [](Draw& draw) { draw.set(1, draw.tensor(draw.self().dtype, draw_expansion(draw))); },
            .torch = {kMethod},
            .paddle = {kByName, kPaddleCopyable, {}, kCopies | kNeedsElements | kNeedsRank, "(x, y)"}}),
  };
}

std::vector<Op> pieces() {
  constexpr Variant kTorch = {kByName, kAnyDType, {}, kNeedsElements};
  return {
      view({.name = "split",
            .signature = "Tensor tensor, Int split_size, Dim dim=0",
            .traits = kTuple,
            .view = [](Call& call) { split_every(call, dim_of_ranked(call, 2), positive(call, 1)); },
            .draw =
                [](Draw& draw) {
                  const std::int64_t size = draw_split_dim(draw);
                  draw.set(1, draw.between((size + 2) / 3, size));
                },
            .torch = kTorch,
            .paddle = {kByName,
                       kPaddleCopyable,
                       {},
                       kCopies | kMadeOfViews | kNeedsElements,
                       "=paddle.compat.split({tensor}, {split_size}, {dim})"}}),
      view({.name = "split",
            .signature = "Tensor tensor, Ints split_size, Dim dim=0",
            .traits = kTuple,
            .view = split_by_sizes,
            .draw = draw_sizes,
            .torch = kTorch,
            .paddle = {kByName,
                       kPaddleCopyable,
                       {},
                       kCopies | kMadeOfViews | kNeedsElements,
                       "(x, num_or_sections, axis)"}}),
      view({.name = "chunk",
            .signature = "Tensor input, Int chunks, Dim dim=0",
            .traits = kTuple,
            .view = chunk,
            .draw = draw_piece_count,
            .torch = kTorch,
            .paddle = {kByName, kPaddleCopyable, {}, kCopies | kNeedsElements, "(x, chunks, axis)"}}),
      view({.name = "tensor_split",
            .signature = "Tensor input, Int sections, Dim dim=0",
            .traits = kTuple,
            .view = [](Call& call) { split_evenly(call, dim_of_ranked(call, 2)); },
            .draw = draw_piece_count,
            .torch = kTorch}),
      fixed_split<0>("vsplit"),
      fixed_split<1>("hsplit"),
      fixed_split<2>("dsplit"),
      view({.name = "split_with_sizes",
            .signature = "Tensor input, Ints split_sizes, Dim dim=0",
            .traits = kTuple,
            .view = split_by_sizes,
            .draw = draw_sizes,
            .torch = kTorch}),
      view({.name = "unbind",
            .signature = "Tensor input, Dim dim=0",
            .traits = kTuple,
            .view = unbind,
            .draw = [](Draw& draw) { draw.needs(draw.needs_elements(1) && draw.shape()[draw.dim(1)] <= 4); },
            .torch = kTorch,
            .paddle = {kByName, kPaddleCopyable, {}, kCheckedView | kNeedsElements, "(input, axis)"}}),
  };
}

std::vector<Op> complex_views() {
  return {
      view({.name = "real",
            .signature = "Tensor input",
            .view = complex_part<0>,
            .torch = {kFunction | kAttribute},
            .paddle = {kByName, kComplex, {}, kCheckedView | kNeedsElements, "(x)"}}),
      view({.name = "imag",
            .signature = "Tensor input",
            .view = complex_part<1>,
            .torch = strictly(kFunction | kAttribute, kComplex),
            .paddle = {kByName, kComplex, {}, kCheckedView | kNeedsElements, "(x)"}}),
      view({.name = "view_as_real",
            .signature = "Tensor input",
            .view = [](Call& call) { call.give_view(as_pairs(call)); },
            .torch = strictly(kFunction, kComplex),
            .paddle = {kByName, kComplex, {}, kCheckedView | kNeedsElements, "as_real(x)"}}),
      view({.name = "view_as_complex",
            .signature = "Tensor input",
            .traits = kDependsOnStrides,
            .view = view_as_complex,
            .draw = [](Draw& draw) { draw.needs(holds_pairs(draw.self())); },
            .torch = {kFunction, {DType::Float32}, kBool | kInts | kComplex, kNeedsElements},
            .paddle = {kByName, {DType::Float32}, {}, kNeedsElements, "as_complex(x)"}}),
  };
}

}  // namespace

std::vector<Op> view_ops() { return joined({reorderings(), windows(), pieces(), complex_views()}); }

}  // namespace conform
