#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/constructs.h"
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
    Any,        // Whatever can be written.
  };
  Type type = Type::Tensor;
  std::string_view name;  // PyTorch's keyword.
  Arg fallback;           // The default; Absent if the argument is required. None is allowed if it is None.
  bool keyword_only = false;
};

// One call of an op that the table lacks: of the framework's, or of a custom one. The call is all that is
// known of its signature.
struct CalledOp {
  std::string name;    // "lerp_", "F.gelu", "linalg.norm", "ops.rotate"; for an operator, "operator".
  std::string symbol;  // An operator's.
  std::string pick;    // What is taken of its result: "[0]", ".values" or nothing.
  Calls call = 0;
  bool gives_tuple = false;
  std::vector<std::pair<std::string, Parameter::Type>> parameters;  // A positional one has no name.
  std::shared_ptr<const CustomOp> custom;
  bool is_pythons = false;  // It gives a number, picks one of its operands, or breaks the graph.
  bool gives_number = false;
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
  const CalledOp* called = nullptr;
};

// The table of ops defines these four. Ops come in its order, and `name` is a record's own: "add", "fill_",
// "getitem".
Signature signature_of(const Op& op);
std::shared_ptr<const Op> make_op(CalledOp called);
std::vector<const Op*> all_ops();
std::vector<const Op*> find_ops(std::string_view name);

// Whether an argument is of the parameter's type.
bool accepts(const Parameter& parameter, const Arg& arg);

// The one bit of Calls that stands for a form and spelling, or none if they don't go together.
Calls call_of(Form form, Spelling spelling);

// "add", "add_", "fill_": the name that the statement calls.
std::string called_name(const Statement& statement);

// Null for an op of the table.
inline const CalledOp* called_op(const Statement& statement) {
  return statement.own_op.get() == statement.op && statement.op != nullptr
             ? signature_of(*statement.op).called
             : nullptr;
}

// Whether it is work of Python's own, and no tensor op.
inline bool is_pythons(const Statement& statement) {
  return called_op(statement) != nullptr && called_op(statement)->is_pythons;
}
inline bool gives_number(const Statement& statement) {
  return called_op(statement) != nullptr && called_op(statement)->gives_number;
}
inline constexpr std::string_view kGraphBreak = "graph_break";
inline bool breaks_graph(const Statement& statement) {
  return is_pythons(statement) && called_op(statement)->name == kGraphBreak;
}

}  // namespace conform
