#pragma once

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "engine/ops/effects.h"
#include "engine/tensor/errors.h"

namespace conform {

template <class... Values>
[[noreturn]] void reject(Precondition broken, fmt::format_string<Values...> format, Values&&... values) {
  throw Illegal(broken, fmt::format(format, std::forward<Values>(values)...));
}

// Throws Unsupported. Call it for a use of an op whose eager behaviour the engine does not model.
[[noreturn]] void not_modelled(std::string_view what);

// Perturbs each float randomly by a few units in the last place (ulps). The ulp is that of the element, or of
// `magnitude` if that is larger.
void jitter(Array& value, std::uint64_t seed, double magnitude = 0);

// The interface through which an op's `view` and `kernel` functions see one statement. Parameters are
// identified by position.
//
// A kernel validates its arguments, allocates its result and fills it. It must call `array` for every operand
// whose elements it needs, even when there are no data, because that is how a compiler learns what it reads.
class Call {
 public:
  Call(const Statement& statement, Dialect dialect, Operands& operands, Outcome& outcome)
      : statement_(statement),
        dialect_(dialect),
        operands_(operands),
        outcome_(outcome),
        has_data_(operands.has_data()) {}

  const Statement& statement() const { return statement_; }
  const Op& op() const { return *statement_.op; }
  const Variant& variant() const { return op().in(dialect_); }
  Dialect dialect() const { return dialect_; }
  bool paddle() const { return dialect_ == Dialect::Paddle; }
  bool in_place() const { return statement_.form == Form::InPlace; }
  bool has_data() const { return has_data_; }
  Rounding rounding() const { return operands_.rounding(); }

  const Arg& arg(int parameter) const { return argument(statement_, parameter); }
  bool given(int parameter) const { return !arg(parameter).is(Arg::Kind::None); }
  bool flag(int parameter) const { return arg(parameter).integer != 0; }
  std::int64_t integer(int parameter) const { return bounded(arg(parameter)); }
  Dims ints(int parameter) const;
  int dim(int parameter, int rank) const { return wrap_dim(arg(parameter).integer, rank); }
  int dim(int parameter) const { return dim(parameter, layout().rank()); }
  DType dtype(int parameter, DType otherwise) const {
    return given(parameter) ? arg(parameter).dtype() : otherwise;
  }

  // Returns the value of an Int. Throws TooLarge unless it is small enough that adding or multiplying a few
  // such values cannot overflow.
  static std::int64_t bounded(const Arg& arg);

  const TensorInfo& info(const Arg& name) const { return operands_.info(name.name()); }
  const Layout& layout(const Arg& name) const { return info(name).layout; }
  const Layout& layout(int parameter = 0) const {
    return parameter == 0 && dense_ ? *dense_ : layout(arg(parameter));
  }
  const Array& array(const Arg& name);
  const Array& array(int parameter = 0) { return array(arg(parameter)); }

  // Reads an operand that determines a shape or a position. Throws Undefined unless it is exact.
  const Array& exact_array(const Arg& name);

  static DType scalar_dtype(const Arg& scalar) {
    if (scalar.is(Arg::Kind::Float)) return DType::Float32;
    return scalar.is(Arg::Kind::Bool) ? DType::Bool : DType::Int64;
  }

  // A scalar as a 0-d array, converted as `fill_` would.
  Array scalar(const Arg& scalar, DType dtype) const;

  // A tensor or a scalar, cast to `dtype` and broadcast to `shape`.
  Array operand(const Arg& operand, DType dtype, const Dims& shape);

  // Throws unless the op's variant is known to work on the dtype.
  void require_dtype(DType dtype) const;

  // Allocates a result filled with zeros. It has no data during type inference.
  Array make(DType dtype, const Dims& shape) const;

  // Returns a data-dependent size: `count_data()` if there are data, and otherwise the size that the compiler
  // supplies. Throws NeedsCount if it supplies none.
  template <class Count>
  std::int64_t count(Count count_data) {
    const std::optional<std::int64_t> count =
        has_data_ ? std::optional<std::int64_t>(count_data()) : operands_.count();
    if (!count) throw NeedsCount();
    return outcome_.count = *count;
  }

  // Each `give` function appends the statement's next result. A value is no more reliable than the least
  // reliable operand read so far.
  Effect& give(Array value);
  Effect& give_view(const Layout& layout);
  void give_same();

  // Like `give_view`, except that in Paddle a view with an unchanged layout is treated as the operand itself,
  // because the two also share later changes of shape.
  void give_part(const Layout& part);

  // Records that the computation involves terms of this size, so the result may carry their rounding error
  // even if it is small itself.
  void note_magnitude(double magnitude) { magnitude_ = std::max(magnitude_, magnitude); }

  // Makes `layout()` report a contiguous layout, which matches the first operand's array.
  void pretend_dense() { dense_ = contiguous_layout(layout().dtype, layout().shape); }

 private:
  const Statement& statement_;
  Dialect dialect_;
  Operands& operands_;
  Outcome& outcome_;
  bool has_data_;
  bool sign_unspecified_ = false;
  Reliability reliability_ = Reliability::Exact;
  double magnitude_ = 0;
  std::optional<Layout> dense_;
};

}  // namespace conform
