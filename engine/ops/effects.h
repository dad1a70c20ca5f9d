#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/ops/op.h"
#include "engine/tensor/array.h"
#include "engine/tensor/layout.h"

namespace conform {

// PyTorch may conjugate or negate a view's elements only as they are read. No op of the table models that.
struct LazySigns {
  bool conjugated = false;
  bool negated = false;
  bool any() const { return conjugated || negated; }
};

// What an op may know about a tensor without its data.
struct TensorInfo {
  Layout layout;
  int memory = 0;                 // Tensors with the same number lie in the same block,
  std::int64_t memory_bytes = 0;  // which is this long.
  int object = 0;                 // Names with the same number are one Python object.
  bool intermediate = false;      // The block was made inside the function, so a compiler may lay it out.
  bool order_known = true;        // The block's order of dimensions is surely the one that eager chose.
  LazySigns signs;
};

// Contiguous by Paddle's stricter test, in which dimensions of size 1 count too.
inline bool is_packed(const TensorInfo& tensor) {
  return tensor.order_known && tensor.layout.strides == contiguous_strides(tensor.layout.shape);
}

// How floats are rounded. The last two serve the oracle, to tell rounding noise from a wrong value.
struct Rounding {
  enum class Mode : std::uint8_t {
    Native,    // To each result's dtype.
    Wide,      // Never: everything is computed in float64.
    Jittered,  // To the dtype, and then a few units in the last place off, at random.
  };
  Mode mode = Mode::Native;
  std::uint64_t seed = 0;
};

// A statement's view of the tensors that it names. The interpreter and the compiler each have their own.
class Operands {
 public:
  virtual ~Operands() = default;
  virtual const TensorInfo& info(NameId name) = 0;

  // False while a compiler infers types: `read` then gives arrays without data, and so do the effects.
  virtual bool has_data() const = 0;

  // Called only for operands whose elements the op needs. The reference must last until the statement
  // is done.
  virtual const Array& read(NameId name) = 0;

  // Without data: the one size that data decide (how many elements are non-zero, distinct or selected).
  // If there is no answer, the op throws NeedsCount; run it on data to learn Outcome::count.
  virtual std::optional<std::int64_t> count() { return std::nullopt; }

  virtual Rounding rounding() const { return {}; }
};

struct NeedsCount {};

// One thing that a statement does. Result i of the statement is the tensor of effect i; those after
// Outcome::results give no result.
struct Effect {
  enum class Kind : std::uint8_t {
    Fresh,     // A new tensor with `layout`, in a new block that just holds it, holding `value`.
    View,      // A new tensor with `layout`, in the memory of `tensor`.
    Same,      // The very object `tensor`.
    Write,     // `value` goes to `layout` in the memory of `tensor`, which is the result.
    Relayout,  // The object `tensor` gets `layout` in the memory of `source`, which may have to grow.
    Rebind,    // The object `tensor` gets `layout` in a new block, holding `value`.
  };
  Kind kind = Kind::Fresh;
  NameId tensor = kNoName;
  NameId source = kNoName;
  Layout layout;
  Array value;                        // With the dtype and shape of `layout`.
  std::vector<std::uint8_t> touched;  // Write: if not empty, the elements that it changes. `value` is whole.
  bool order_known = true;            // Fresh, Rebind: see TensorInfo.
  bool spoils = false;                // Rebind: eager may reuse the old block, so it must not be used again.
  LazySigns signs;                    // View.
};

struct Outcome {
  std::vector<Effect> effects;
  std::int64_t count = 0;        // See Operands::count.
  NameId rebinds = kNoName;      // Paddle's `x += y` binds x to effect 0 and changes no tensor.
  bool guesses_layout = false;   // It relied on a layout whose order is not known.
  std::size_t side_effects = 0;  // The last effects, which give no result.

  std::size_t results() const { return effects.size() - side_effects; }
};

// Checks a statement and says what it does, changing nothing. Throws an EngineError with the cause alone;
// the caller adds the place and the op's name. Errors that depend on data wait until there are data.
void apply(const Statement& statement, Dialect dialect, Operands& operands, Outcome& outcome);

// The arithmetic alone, for a compiler that has called `apply` without data: the `value` of each Fresh,
// Write or Rebind effect, in order. Only the dtypes and shapes of `info` are used, and it sets
// `*count` if given. A pointwise statement may be run on any equally shaped tiles of its operands, as
// long as 0-d operands stay 0-d.
std::vector<Array> compute(const Statement& statement, Dialect dialect, Operands& operands,
                           std::int64_t* count = nullptr);

}  // namespace conform
