#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/ops/op.h"
#include "engine/tensor/array.h"
#include "engine/tensor/layout.h"

namespace conform {

// PyTorch's conjugate and negative bits, which make a view conjugate or negate its elements as they are read.
// Only unmodelled ops set them.
struct LazySigns {
  bool conjugated = false;
  bool negated = false;
  bool any() const { return conjugated || negated; }
};

// What an op may know about a tensor without its data.
struct TensorInfo {
  Layout layout;
  int memory = 0;                 // Identifies the block of memory that the tensor lies in.
  std::int64_t memory_bytes = 0;  // The size of that block.
  int object = 0;                 // Identifies the Python object, which several names may refer to.
  bool intermediate = false;      // The function allocated the block, so a compiler may choose its layout.
  bool order_known = true;        // The engine is certain that eager mode uses this order of dimensions.
  LazySigns signs;
};

// Whether the tensor is contiguous by Paddle's test, which also checks the strides of dimensions of size 1.
inline bool is_strictly_contiguous(const TensorInfo& tensor) {
  return tensor.order_known && tensor.layout.strides == contiguous_strides(tensor.layout.shape);
}

// How floats are rounded. The oracle uses Wide and Jittered to tell rounding error from a wrong value.
struct Rounding {
  enum class Mode : std::uint8_t {
    Native,    // Round to each result's dtype.
    Wide,      // Compute everything in float64.
    Jittered,  // Round to the dtype, then add a random error of a few units in the last place.
  };
  Mode mode = Mode::Native;
  std::uint64_t seed = 0;
  bool exact_casts = false;  // See CallSettings. The interpreter takes it from the case.
};

// Gives an op access to the tensors that a statement names. The interpreter and the built-in compiler each
// implement it.
class Operands {
 public:
  virtual ~Operands() = default;
  virtual const TensorInfo& info(NameId name) = 0;

  // False during a compiler's type inference. `read` then returns arrays without data, and the effects have
  // no data either.
  virtual bool has_data() const = 0;

  // Called only for operands whose elements the op needs. The reference must stay valid until the statement
  // has finished.
  virtual const Array& read(NameId name) = 0;

  // Supplies the statement's data-dependent size when there are no data: the number of non-zero, distinct or
  // selected elements. If it returns nothing, the op throws NeedsCount, and the caller must run the op on
  // data to get Outcome::count.
  virtual std::optional<std::int64_t> count() { return std::nullopt; }

  virtual Rounding rounding() const { return {}; }
};

struct NeedsCount {};

// One thing that a statement does, such as creating a tensor or writing to one. Effect i produces the
// statement's result i, for each i below Outcome::results().
struct Effect {
  enum class Kind : std::uint8_t {
    Fresh,     // Creates a tensor with `layout` and `value` in a new block of just that size.
    View,      // Creates a tensor with `layout` in the memory of `tensor`.
    Same,      // Returns the Python object `tensor` itself.
    Write,     // Writes `value` to `layout` in the memory of `tensor`, and returns `tensor`.
    Relayout,  // The object `tensor` gets `layout` in the memory of `source`, which may have to grow.
    Rebind,    // The object `tensor` gets `layout` in a new block, holding `value`.
  };
  Kind kind = Kind::Fresh;
  NameId tensor = kNoName;
  NameId source = kNoName;
  Layout layout;
  Array value;  // With the dtype and shape of `layout`.
  // For Write: if not empty, a mask of the elements that change. `value` still has every element.
  std::vector<std::uint8_t> touched;
  bool order_known = true;  // Fresh, Rebind: see TensorInfo.
  // For Rebind: eager mode may overwrite the old block, so the program must not use it again.
  bool invalidates_old_block = false;
  LazySigns signs;  // View.
};

// Whether an effect of this kind changes the elements, layout or memory of an existing tensor.
constexpr bool mutates_tensor(Effect::Kind kind) {
  return kind == Effect::Kind::Write || kind == Effect::Kind::Relayout || kind == Effect::Kind::Rebind;
}

struct Outcome {
  std::vector<Effect> effects;
  std::int64_t count = 0;        // See Operands::count.
  NameId rebinds = kNoName;      // A name to bind to result 0. In Paddle, `x += y` only rebinds `x`.
  bool guesses_layout = false;   // The outcome depends on strides that the engine is not sure of.
  std::size_t side_effects = 0;  // The number of effects, at the end, that produce no result.

  std::string draw;  // If the statement draws random numbers: the question that the framework was asked.

  std::size_t results() const { return effects.size() - side_effects; }
};

// Validates a statement and describes its effects in `outcome`, without performing them. Throws an
// EngineError whose message has neither the location nor the op's name, which the caller adds. Errors that
// depend on data are found only if there are data.
void apply(const Statement& statement, Dialect dialect, Operands& operands, Outcome& outcome);

// Computes only the values, for a compiler that has already called `apply` without data. Returns the `value`
// of each Fresh, Write or Rebind effect, in order, and sets `*count` unless it is null. It uses only the
// dtypes and shapes from `Operands::info`. A pointwise statement may be run on tiles of its operands,
// provided that the tiles have the same shape and 0-d operands stay 0-d.
std::vector<Array> compute(const Statement& statement, Dialect dialect, Operands& operands,
                           std::int64_t* count = nullptr);

}  // namespace conform
