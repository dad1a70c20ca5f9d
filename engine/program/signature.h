#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/constructs.h"
#include "engine/program/program.h"

namespace conform {

// A bit set of the ways to call an op. The in-place calls append an underscore to the op's name.
using Calls = unsigned;
inline constexpr Calls kMethod = 1U << 0;
inline constexpr Calls kFunction = 1U << 1;
inline constexpr Calls kInPlace = 1U << 2;          // x.neg_()
inline constexpr Calls kInPlaceFunction = 1U << 3;  // neg_(x)
inline constexpr Calls kOut = 1U << 4;              // neg(x, out=y)
inline constexpr Calls kAttribute = 1U << 5;
inline constexpr Calls kSubscript = 1U << 6;
inline constexpr Calls kOperator = 1U << 7;            // Written with Op::symbol.
inline constexpr Calls kInPlaceOperator = 1U << 8;     // x += y
inline constexpr Calls kByName = kMethod | kFunction;  // x.neg() or neg(x)
inline constexpr Calls kEveryForm = kByName | kInPlace | kOut;

struct Parameter {
  enum class Type : std::uint8_t {
    Tensor,     // A name.
    Tensors,    // A list of names.
    Operand,    // A name or a Scalar.
    Scalar,     // Bool, Int or Float.
    Int,        //
    Dim,        // An Int that names a dimension.
    Ints,       // An Int or a list of them. As the last positional parameter, it needs no brackets.
    Dims,       // Ints that name dimensions.
    Bool,       //
    DType,      //
    Subscript,  // A bare list whose items are Int, Slice, None, Ellipsis, Name or a list of Int.
    Data,       // A Scalar, or lists of them nested to any depth.
    Any,        // Any argument.
  };
  Type type = Type::Tensor;
  std::string_view name;  // PyTorch's keyword.
  // Absent if the argument is required. An argument may be None only if its default is None.
  Arg default_value;
  bool keyword_only = false;
};

// An op that is not in the op table: another op of the framework, a custom op or a Python op. Each call gets
// its own UnmodelledOp, whose signature is inferred from that call's arguments.
struct UnmodelledOp {
  std::string name;    // "lerp_", "F.gelu", "linalg.norm", "ops.rotate"; for an operator, "operator".
  std::string symbol;  // For an operator, its symbol.
  std::string pick;    // The part of the result to keep: "[0]" or ".values". Empty keeps all of it.
  Calls call = 0;
  bool gives_tuple = false;
  std::vector<std::pair<std::string, Parameter::Type>> parameters;  // A positional one has no name.
  std::shared_ptr<const CustomOp> custom;
  bool is_python_op = false;  // It returns a Python number or one of its operands, or is a directive.
  bool gives_number = false;
  bool is_directive = false;  // It computes nothing, and only instructs the compiler or autograd.
  // For `register_hook`: an op of the table whose only name, number 0, is the gradient. If `custom` is set,
  // the hook is added to that module.
  std::shared_ptr<const Statement> hook;
};

// How an op is written, which is all that the parser, the printer and the verifier know of it.
struct Signature {
  std::string_view name;
  std::string_view text;    // "Tensor input, Dim dim=0, *, Scalar alpha=1"
  std::string_view symbol;  // "+"
  std::span<const Parameter> parameters;
  Calls calls = 0;
  bool gives_tuple = false;  // Also for a tuple of one: `a, = x.split(9)`.
  bool assigns = false;      // It is a subscript assignment: `x[i] = y`.
  bool is_pointwise = false;
  const UnmodelledOp* unmodelled = nullptr;
};

// The next four functions are defined in engine/ops. Ops are returned in table order, and `name` is the name
// of a record, such as "add", "fill_" or "getitem".
Signature signature_of(const Op& op);
std::shared_ptr<const Op> make_op(UnmodelledOp unmodelled);
std::vector<const Op*> all_ops();
std::vector<const Op*> find_ops(std::string_view name);

// Whether an argument is of the parameter's type.
bool accepts(const Parameter& parameter, const Arg& arg);

// Returns the bit of Calls for a form and a spelling, or 0 if they cannot be combined.
Calls call_of(Form form, Spelling spelling);

// "add", "add_", "fill_": the name that the statement calls.
std::string callee_name(const Statement& statement);

// Returns null if the statement's op is in the op table.
inline const UnmodelledOp* unmodelled_op(const Statement& statement) {
  return statement.own_op.get() == statement.op && statement.op != nullptr
             ? signature_of(*statement.op).unmodelled
             : nullptr;
}

// Whether the statement is plain Python rather than a tensor op, like `n = x.size(0)`, `k = n + 1`, `y = x`
// or `graph_break()`.
inline bool is_python_op(const Statement& statement) {
  return unmodelled_op(statement) != nullptr && unmodelled_op(statement)->is_python_op;
}
inline bool gives_number(const Statement& statement) {
  return unmodelled_op(statement) != nullptr && unmodelled_op(statement)->gives_number;
}
inline bool is_directive(const Statement& statement) {
  return unmodelled_op(statement) != nullptr && unmodelled_op(statement)->is_directive;
}
inline constexpr std::string_view kGraphBreak = "graph_break";
inline constexpr std::string_view kRegisterHook = "register_hook";
inline constexpr std::string_view kRetainGrad = "retain_grad";
inline constexpr std::string_view kHookParameter = "grad";
inline bool breaks_graph(const Statement& statement) {
  return is_python_op(statement) && unmodelled_op(statement)->name == kGraphBreak;
}
// Whether it is `register_hook` or `retain_grad`.
inline bool adds_hook(const Statement& statement) {
  return is_directive(statement) && !breaks_graph(statement);
}

}  // namespace conform
