#pragma once

#include <optional>
#include <utility>

#include "engine/ops/effects.h"

namespace conform {

// The interface through which an op's `draw` function chooses random arguments for a statement. If the first
// argument is a tensor, the generator has already chosen it. Required arguments that the function leaves
// unset are chosen according to their types. The arguments should nearly always be legal, because the engine
// checks them and each rejection wastes time.
class Draw {
 public:
  virtual ~Draw() = default;

  virtual Dialect dialect() const = 0;
  virtual Statement& statement() = 0;

  // The statement's main operand. A factory op also gets one, from which to take a shape and a dtype.
  virtual const TensorInfo& subject() const = 0;
  virtual Arg subject_name() const = 0;

  // Reports that the op cannot be applied to this subject.
  virtual void give_up() = 0;

  virtual int below(std::int64_t bound) = 0;  // Returns a number in [0, bound), or 0 if bound < 1.
  virtual bool percent(int chance) = 0;
  virtual bool no_op() = 0;           // Whether to draw arguments that change nothing: `* 1`, a full slice.
  virtual bool data_dependent() = 0;  // Whether to draw a mask, which makes a shape data-dependent.
  virtual DType dtype() = 0;
  virtual Arg scalar(DType like) = 0;

  // Whether the program is meant to stress code generation. Only then can the next two give something: an
  // integer near a limit of 32-bit arithmetic, and enough indices to fill several vectors.
  virtual bool stresses() const = 0;
  virtual std::optional<std::int64_t> wide_integer(DType like) = 0;
  virtual std::optional<std::int64_t> many_indices() = 0;

  // The next functions return an existing or a new tensor. It never overlaps the statement's destination in a
  // way that would make the result undefined.
  virtual Arg tensor(DType dtype, const Dims& shape) = 0;
  virtual Arg peer(DType dtype, const Dims& shape) = 0;  // Its shape may broadcast and its dtype may promote.
  virtual Arg mask(const Dims& shape) = 0;               // A bool tensor that broadcasts to the shape.
  virtual Arg divisor(DType dtype, const Dims& shape) = 0;  // Like `peer`, but without zeros.

  // Returns a tensor of whole numbers in [low, high).
  virtual Arg index(const Dims& shape, std::int64_t low, std::int64_t high, bool distinct, DType dtype) = 0;
  Arg index(const Dims& shape, std::int64_t low, std::int64_t high, bool distinct) {
    return index(shape, low, high, distinct, DType::Int64);
  }

  bool paddle() const { return dialect() == Dialect::Paddle; }
  const Layout& self() const { return subject().layout; }
  const Dims& shape() const { return self().shape; }
  int rank() const { return self().rank(); }
  bool writes() { return statement().form == Form::InPlace; }
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }

  // How many indices into a dimension of this size to draw. There are usually no more than `usual`.
  std::int64_t index_count(std::int64_t size, bool distinct, std::int64_t usual = 3) {
    if (const std::optional<std::int64_t> many = many_indices())
      return distinct ? std::min(size, *many) : *many;
    return between(1, distinct ? std::min(size, usual) : usual);
  }

  // Gives up unless the condition holds.
  bool needs(bool condition) {
    if (!condition) give_up();
    return condition;
  }
  bool needs_elements(int rank) { return needs(this->rank() >= rank && self().numel() > 0); }

  void set(int parameter, Arg arg) { statement().args[parameter] = std::move(arg); }
  void set(int parameter, std::int64_t value) { set(parameter, Arg::of_int(value)); }
  void set(int parameter, const Dims& values) { set(parameter, Arg::of_ints(values)); }

  // Returns `position`, or sometimes the equivalent negative index `position - count`.
  std::int64_t spell(std::int64_t position, std::int64_t count) {
    return percent(20) ? position - count : position;
  }

  // Sets the parameter to a random dimension of the subject, and returns that dimension as a non-negative
  // number.
  int dim(int parameter) {
    const int dim = below(rank());
    set(parameter, spell(dim, std::max(rank(), 1)));
    return dim;
  }

  // Sets two parameters to different dimensions, or to the same one if the subject has only one.
  std::pair<int, int> dims(int first, int second) {
    const int a = dim(first);
    const int b = rank() < 2 ? a : (a + 1 + below(rank() - 1)) % rank();
    set(second, spell(b, std::max(rank(), 1)));
    return {a, b};
  }
};

}  // namespace conform
