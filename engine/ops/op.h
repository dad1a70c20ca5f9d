#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/signature.h"

namespace conform {

class Call;
class Draw;
struct Formula;

enum class Role : std::uint8_t {
  Pure,       // Returns a tensor in new memory.
  View,       // Returns a view of its operand.
  MaybeView,  // Returns a view if the layout allows it, and a copy otherwise.
  Write,      // Changes an operand's elements.
  Metadata,   // Changes an operand's shape, strides or memory.
  Retype,     // Changes an operand's elements and dtype.
};
std::string_view to_string(Role role);
// Whether an op with this role changes one of its operands in any way.
constexpr bool mutates_operand(Role role) {
  return role == Role::Write || role == Role::Metadata || role == Role::Retype;
}

// A group of related ops, whose records are adjacent in the op table.
enum class Family : std::uint8_t {
  Arithmetic,
  Functions,
  Logic,
  Foreach,
  Views,
  Reshapes,
  Copies,
  Subscripts,
  Indexing,
  Regions,
  Factories,
  Joins,
  Reductions,
  Sorting,
  LinearAlgebra,
  Aliases,
  Unmodelled,  // Not in the table.
};
std::string_view to_string(Family family);  // "linear algebra"

// A bit set of an op's properties. Code outside the op table tests these instead of the op's name.
using Traits = unsigned;
// Each result element depends only on the operands' elements at the same broadcast index, and no argument is
// a shape.
inline constexpr Traits kPointwise = 1U << 0;
// Returns a tuple, even if it has only one item: `a, = x.split(9)`.
inline constexpr Traits kTuple = 1U << 1;
// The shape of a result may depend on the operands' data.
inline constexpr Traits kDataDependent = 1U << 2;
// A tiny change in a float operand can make the result jump, as in `floor` or `<`.
inline constexpr Traits kDiscontinuous = 1U << 3;
// In PyTorch, the result keeps its operands' order of dimensions in memory.
inline constexpr Traits kKeepsOrder = 1U << 4;
// The operand's strides decide whether the call is legal, or whether it returns a view.
inline constexpr Traits kDependsOnStrides = 1U << 5;
// It writes to its destination without reading it, as `copy_` does.
inline constexpr Traits kOverwrites = 1U << 6;
// A fill such as `fill_`. It is pointwise, but PyTorch does not check its destination for overlap.
inline constexpr Traits kFills = 1U << 7;
// PyTorch rejects any overlap between an operand and the destination.
inline constexpr Traits kNoOverlap = 1U << 8;
// Its view repeats elements, as `expand` does, or reads the bytes as another dtype.
inline constexpr Traits kExpandsOrBitcasts = 1U << 9;
// It can add up any number of terms in one element, which a kernel does with partial sums or atomics.
inline constexpr Traits kAccumulates = 1U << 10;
// The op applies another op to each tensor of a list. Unmodelled foreach ops have this trait too.
inline constexpr Traits kForeachOp = 1U << 11;

// A bit set of the ways in which one framework's version of an op departs from the common rules.
using Quirks = unsigned;
// It returns a copy in this framework, although its role is View.
inline constexpr Quirks kCopies = 1U << 0;
// The in-place form changes the destination's dtype to that of the result.
inline constexpr Quirks kRetypes = 1U << 1;
// It is not modelled for 0-d operands.
inline constexpr Quirks kNeedsRank = 1U << 2;
// It is not modelled for empty operands.
inline constexpr Quirks kNeedsElements = 1U << 3;
// Eager mode writes as if the destination were contiguous, ignoring its strides.
inline constexpr Quirks kDenseWrites = 1U << 4;
// Paddle's to_static keeps the write, instead of replacing the op with its out-of-place form.
inline constexpr Quirks kWritesInStatic = 1U << 5;
// Paddle's to_static refuses to compile it.
inline constexpr Quirks kEagerOnly = 1U << 6;
// Paddle's to_static knows that it returns a view, when it checks for in-place writes to views.
inline constexpr Quirks kCheckedView = 1U << 7;
// As a method or function it does not accept a Python scalar, so one is passed as a 0-d tensor.
inline constexpr Quirks kTensorsOnly = 1U << 8;
// Paddle promotes operands of different float dtypes, and rejects other combinations of dtypes.
inline constexpr Quirks kPromotes = 1U << 9;
// Eager mode implements it by calling other ops, each of which makes its own overlap checks.
inline constexpr Quirks kComposite = 1U << 10;
// Paddle implements it with view ops, so to_static's check for writes to views also applies to its tensors.
inline constexpr Quirks kMadeOfViews = 1U << 11;
// Paddle's to_static fails when it tries to replace the in-place form with the out-of-place one.
inline constexpr Quirks kOutOfPlaceRewriteFails = 1U << 12;

// How one framework supports an op.
struct Variant {
  Calls calls = 0;              // 0 if the framework has no such op.
  DTypeSet dtypes = kAnyDType;  // Dtypes of the first tensor operand that are known to work.
  DTypeSet rejects;             // Dtypes that are known to raise. A dtype in neither set is unsupported.
  Quirks quirks = 0;
  std::string_view spelling;  // See spelling.h. If empty, the op is written as in a case file.
};

// An op's record, which holds everything that the engine knows about it. Records with the same name are
// overloads, and are tried in table order.
struct Op {
  std::string_view name;
  std::string_view signature;  // "Tensor input, Dim dim=0, *, Scalar alpha=1"
  Role role = Role::Pure;      // The role of the plain form; see role_of.
  Traits traits = 0;
  std::string_view symbol;  // "+"
  int destination = 0;      // The parameter that a write changes.

  // Produces views of the first operand. If it produces none, `kernel` runs and makes a copy. For an op that
  // writes, the view is the part of the destination to write to.
  void (*view)(Call&) = nullptr;
  void (*kernel)(Call&) = nullptr;
  std::shared_ptr<const Formula> formula;  // A pointwise op's arithmetic; see pointwise.h.
  void (*draw)(Draw&) = nullptr;           // Chooses random arguments where their types are not enough.

  Variant torch;
  Variant paddle;

  // Filled in by the table.
  Family family = Family::Unmodelled;
  std::string_view alias_of;  // The op that this is another name for, if any.
  std::vector<Parameter> parameters;
  std::shared_ptr<const UnmodelledOp> unmodelled;  // Null for an op in the table.

  bool has(Traits trait) const { return (traits & trait) != 0; }
  const Variant& in(Dialect dialect) const { return dialect == Dialect::Torch ? torch : paddle; }
  Calls calls() const { return torch.calls | paddle.calls; }  // The calls that the parser accepts.
};

// The op table: a record for each op that the engine models. The records' addresses are stable.
std::span<const Op> op_table();

// Whether the op's kernel only copies its first operand.
bool merely_copies(const Op& op);

// The role of the statement's form in a dialect: `x.eq_(y)` is a Write in torch and a Retype in paddle.
Role role_of(const Statement& statement, Dialect dialect);

// Whether the statement has an `out=` argument. This also works for an unmodelled op.
bool has_out(const Statement& statement);

// The argument if it was given, and otherwise the parameter's default.
inline const Arg& argument(const Statement& statement, int parameter) {
  const Arg& given = statement.args[parameter];
  return given.is(Arg::Kind::Absent) ? statement.op->parameters[parameter].default_value : given;
}

}  // namespace conform
