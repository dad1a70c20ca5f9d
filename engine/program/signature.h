#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// The ways to call an op, as bits. The in-place ones add an underscore to its name.
using Calls = unsigned;
inline constexpr Calls kMethod = 1U << 0;
inline constexpr Calls kFunction = 1U << 1;
inline constexpr Calls kInPlace = 1U << 2;          // x.neg_()
inline constexpr Calls kInPlaceFunction = 1U << 3;  // neg_(x)
inline constexpr Calls kOut = 1U << 4;              // neg(x, out=y)
inline constexpr Calls kAttribute = 1U << 5;
inline constexpr Calls kSubscript = 1U << 6;
inline constexpr Calls kOperator = 1U << 7;         // Written with Op::symbol.
inline constexpr Calls kInPlaceOperator = 1U << 8;  // x += y
inline constexpr Calls kCalled = kMethod | kFunction;
inline constexpr Calls kEveryForm = kCalled | kInPlace | kOut;

struct Parameter {
  enum class Type : std::uint8_t {
    Tensor,     // A name.
    Tensors,    // A list of names.
    Operand,    // A name or a Scalar.
    Scalar,     // Bool, Int or Float.
    Int,        //
    Dim,        // An Int that names a dimension.
    Ints,       // An Int or a list of them; bare too, if it is the last positional parameter.
    Dims,       // Ints that name dimensions.
    Bool,       //
    DType,      //
    Subscript,  // A bare list of Int, Slice, None, Ellipsis, Name, or a square list of Int.
    Data,       // A Scalar, or lists of them nested to any depth.
  };
  Type type = Type::Tensor;
  std::string_view name;  // PyTorch's keyword.
  Arg fallback;           // The default; Absent if the argument is required. None is allowed if it is None.
  bool keyword_only = false;
};

// How an op is written, which is all that the parser, the printer and the verifier know of it.
struct Signature {
  std::string_view name;
  std::string_view text;    // "Tensor input, Dim dim=0, *, Scalar alpha=1"
  std::string_view symbol;  // "+"
  std::span<const Parameter> parameters;
  Calls calls = 0;
  bool gives_tuple = false;  // Even of one: `a, = x.split(9)`.
  bool assigns = false;      // As a subscript, it stands to the left of `=`.
};

// The table of ops defines these three. Ops come in its order, and `name` is a record's own: "add", "fill_",
// "getitem".
Signature signature_of(const Op& op);
std::vector<const Op*> all_ops();
std::vector<const Op*> find_ops(std::string_view name);

// Whether an argument is of the parameter's type.
bool accepts(const Parameter& parameter, const Arg& arg);

// The one bit of Calls that stands for a form and spelling, or none if they don't go together.
Calls call_of(Form form, Spelling spelling);

// "add", "add_", "fill_": the name that the statement calls.
std::string called_name(const Statement& statement);

}  // namespace conform
