#include "engine/compiler/executor.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/ops/effects.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

constexpr std::int64_t kTileElements = 1024;

// A range of one dimension of a loop's shape.
struct Tile {
  const Dims* shape = nullptr;  // Null if the node is not tiled.
  int dim = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;

  Layout part_of(const Layout& whole) const {
    if (shape == nullptr || whole.rank() == 0) return whole;
    Layout part = broadcast_to(whole, *shape);
    part.shape[dim] = end - begin;
    part.offset += begin * part.strides[dim];
    return part;
  }
};

class Executor final : private Operands {
 public:
  Executor(const Graph& graph, std::vector<Storage> inputs) : graph_(graph), buffers_(std::move(inputs)) {
    buffers_.resize(graph.values.size());
    slots_.reserve(4);
    for (const Node& node : graph.nodes) run(node);
  }

  std::int64_t count_of(const Node& node) {
    std::int64_t count = 0;
    evaluate(node, {}, &count);
    return count;
  }

  std::vector<Storage> finish() && {
    for (const Ref& output : graph_.outputs) check_bounds(output.value, output.layout);
    return std::move(buffers_);
  }

 private:
  // An operand of the current stage.
  struct Slot {
    const Operand* operand;
    Layout layout;    // Where this tile of it lies.
    TensorInfo info;  // Always contiguous: kernels take dense arrays, and compilation checked the layout.
    Array value;
    bool loaded = false;
  };

  Slot& slot_of(NameId name) {
    return *std::find_if(slots_.begin(), slots_.end(),
                         [&](const Slot& slot) { return slot.operand->name == name; });
  }
  const TensorInfo& info(NameId name) override { return slot_of(name).info; }
  bool has_data() const override { return true; }
  const Array& read(NameId name) override {
    Slot& slot = slot_of(name);
    if (slot.operand->from >= 0) return staged_[slot.operand->from];
    if (!slot.operand->reads())
      throw Unsupported("the op reads an operand that it did not read without data");
    if (!std::exchange(slot.loaded, true)) slot.value = load(slot.operand->ref.value, slot.layout);
    return slot.value;
  }

  Storage& buffer_of(ValueId value) { return buffers_[graph_.values[value].buffer]; }

  void check_bounds(ValueId value, const Layout& layout) {
    if (!fits(layout, buffer_of(value).bytes())) throw Undefined("compiled code reaches outside a buffer");
  }

  // Compiled code doesn't track reliability. The reference engine decides whether a program is defined.
  Array load(ValueId value, const Layout& layout) {
    check_bounds(value, layout);
    Array array = buffer_of(value).load(layout);
    array.reliability = Reliability::Exact;
    return array;
  }

  void store(ValueId value, const Layout& layout, const Array& array) {
    // This is the guard on a data-dependent size.
    if (array.numel() != layout.numel()) {
      throw Illegal(Precondition::Shape, fmt::format("the graph was specialized on shape {}, but got {}",
                                                     to_string(layout.shape), to_string(array.shape)));
    }
    check_bounds(value, layout);
    buffer_of(value).store(layout, array);
  }

  // Gives the result's buffer its size and the contents of its base.
  void allocate(const Result& result) {
    Storage& buffer = buffer_of(result.ref.value);
    const std::int64_t bytes = graph_.values[result.ref.value].bytes;
    if (result.base != kNoValue && &buffer != &buffer_of(result.base)) buffer = buffer_of(result.base);
    if (buffer.bytes() < bytes) buffer.grow(bytes);
  }

  std::vector<Array> compute_stage(const Statement& statement, std::int64_t* count) {
    try {
      return compute(statement, graph_.dialect, *this, count);
    } catch (const EngineError& error) {
      throw EngineError(fmt::format("running {}: {}", callee_name(statement), error.what()));
    }
  }

  std::vector<Array> evaluate(const Node& node, const Tile& tile, std::int64_t* count = nullptr) {
    staged_.clear();
    for (int stage = 0;; ++stage) {
      slots_.clear();
      for (const Operand& operand : node.operands) {
        if (operand.stage != stage) continue;
        const Layout layout = tile.part_of(operand.ref.layout);
        slots_.push_back({&operand, layout, {contiguous_layout(layout.dtype, layout.shape)}});
      }
      std::vector<Array> arrays = compute_stage(*node.stages[stage], count);
      if (stage + 1 == static_cast<int>(node.stages.size())) return arrays;
      staged_.push_back(std::move(arrays[0]));
      staged_.back().reliability = Reliability::Exact;
    }
  }

  // Most tensors here are smaller than a real tile. An in-place loop is still split into two tiles, because a
  // single tile would hide the read-after-write hazards that real compilers have.
  std::int64_t tile_count(const Node& node) {
    if (!node.is_loop()) return 1;
    const Ref& result = node.results[0].ref;
    const bool in_place =
        std::any_of(node.operands.begin(), node.operands.end(), [&](const Operand& operand) {
          return operand.reads() && &buffer_of(operand.ref.value) == &buffer_of(result.value);
        });
    const std::int64_t elements = result.layout.numel();
    return std::max<std::int64_t>(elements / kTileElements, in_place && elements > 1 ? 2 : 1);
  }

  void run_tiles(const Node& node, std::int64_t tiles) {
    const Result& result = node.results[0];
    const Dims& shape = result.ref.layout.shape;
    Tile tile{.shape = &shape};
    while (shape[tile.dim] == 1) ++tile.dim;
    const std::int64_t size = shape[tile.dim];
    allocate(result);
    for (; tile.end < size; tile.begin = tile.end) {
      tile.end = std::min(size, tile.begin + (size + tiles - 1) / tiles);
      store(result.ref.value, tile.part_of(result.ref.layout), evaluate(node, tile)[0]);
    }
  }

  void run_whole(const Node& node, const std::vector<Array>& arrays) {
    for (std::size_t i = 0; i < node.results.size(); ++i) {
      const Result& result = node.results[i];
      allocate(result);
      store(result.ref.value, result.ref.layout, arrays.at(i));
    }
  }

  void run(const Node& node) {
    const Result& result = node.results[0];
    switch (node.kind) {
      case Node::Kind::Compute: {
        const std::int64_t tiles = tile_count(node);
        return tiles > 1 ? run_tiles(node, tiles) : run_whole(node, evaluate(node, {}));
      }
      case Node::Kind::Copy:
        return run_whole(node, {load(node.operands[0].ref.value, node.operands[0].ref.layout)});
      case Node::Kind::Grow:
        if (result.base == kNoValue) buffer_of(result.ref.value) = {};
        return allocate(result);
      case Node::Kind::WriteBack:
        return allocate({result.ref, node.operands[0].ref.value});
    }
  }

  const Graph& graph_;
  std::vector<Storage> buffers_;
  std::vector<Slot> slots_;
  std::vector<Array> staged_;  // The results of the loop's earlier stages, for this tile.
};

}  // namespace

std::vector<Storage> execute(const Graph& graph, std::vector<Storage> inputs) {
  return Executor(graph, std::move(inputs)).finish();
}

std::int64_t measure_count(const Graph& graph, const Node& node, std::vector<Storage> inputs) {
  return Executor(graph, std::move(inputs)).count_of(node);
}

}  // namespace conform
