#pragma once

#include <utility>

#include "engine/ops/effects.h"

namespace conform {

// What an op's `draw` function may ask of the generator. The first argument is chosen already, if it is
// a tensor; required arguments that the function leaves out are drawn by their types. A draw should
// be legal nearly always: the engine checks it, and a rejection costs time.
class Draw {
 public:
  virtual ~Draw() = default;

  virtual Dialect dialect() const = 0;
  virtual Statement& statement() = 0;

  // The tensor that the statement is about. Factories get one too, to take a shape and dtype from.
  virtual const TensorInfo& subject() const = 0;
  virtual Arg subject_name() const = 0;

  // The op doesn't suit this subject.
  virtual void give_up() = 0;

  virtual int below(std::int64_t bound) = 0;  // From 0; a bound under 1 gives 0.
  virtual bool percent(int chance) = 0;
  virtual bool no_op() = 0;           // Whether to draw arguments that change nothing: `* 1`, a full slice.
  virtual bool data_dependent() = 0;  // Whether to draw a mask, whose data decide a shape.
  virtual DType dtype() = 0;
  virtual Arg scalar(DType like) = 0;

  // Tensors, old or new. None of them overlaps the statement's destination in a way that is undefined.
  virtual Arg tensor(DType dtype, const Dims& shape) = 0;
  virtual Arg peer(DType dtype, const Dims& shape) = 0;     // It broadcasts to the shape, and may promote.
  virtual Arg mask(const Dims& shape) = 0;                  // A bool tensor that broadcasts to the shape.
  virtual Arg divisor(DType dtype, const Dims& shape) = 0;  // A peer without zeros.

  // Whole numbers from `low` up to, but not including, `high`.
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

  // Gives up unless the condition holds.
  bool needs(bool condition) {
    if (!condition) give_up();
    return condition;
  }
  bool needs_elements(int rank) { return needs(this->rank() >= rank && self().numel() > 0); }

  void set(int parameter, Arg arg) { statement().args[parameter] = std::move(arg); }
  void set(int parameter, std::int64_t value) { set(parameter, Arg::of_int(value)); }
  void set(int parameter, const Dims& values) { set(parameter, Arg::of_ints(values)); }

  // A position among `count`, now and then counted from the back.
  std::int64_t spell(std::int64_t position, std::int64_t count) {
    return percent(20) ? position - count : position;
  }

  // Draws one of the subject's dimensions for a parameter, and gives it counted from the front.
  int dim(int parameter) {
    const int dim = below(rank());
    set(parameter, spell(dim, std::max(rank(), 1)));
    return dim;
  }

  // Two different dimensions, or one twice if there is no other.
  std::pair<int, int> dims(int first, int second) {
    const int a = dim(first);
    const int b = rank() < 2 ? a : (a + 1 + below(rank() - 1)) % rank();
    set(second, spell(b, std::max(rank(), 1)));
    return {a, b};
  }
};

}  // namespace conform
