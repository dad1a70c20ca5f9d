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
  Pure,       // Gives new memory.
  View,       // Gives its operand's memory.
  MaybeView,  // Gives its operand's memory where the layout allows, and a copy otherwise.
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

// What code outside a record may ask about an op, as bits.
using Traits = unsigned;
inline constexpr Traits kPointwise = 1U << 0;  // Each result element needs only the operands' elements at
                                               // the same broadcast index, and no other argument is a shape.
inline constexpr Traits kTuple = 1U << 1;      // Gives a tuple, even of one: `a, = x.split(9)`.
inline constexpr Traits kDataDependent = 1U << 2;  // A result's shape may depend on data.
inline constexpr Traits kSteps = 1U << 3;          // Jumps as a float operand changes a little.
inline constexpr Traits kKeepsOrder = 1U << 4;     // In torch, the result has its operands' memory order.
inline constexpr Traits kSeesLayout = 1U << 5;     // Its legality or aliasing depends on strides.
inline constexpr Traits kOverwrites = 1U << 6;     // As a write, it reads nothing of its destination.
inline constexpr Traits kFills = 1U << 7;  // Pointwise, yet torch doesn't check its destination for overlap.
inline constexpr Traits kNoOverlap = 1U << 8;  // Torch rejects any overlap with its destination.
inline constexpr Traits kRereads = 1U << 9;    // Its view repeats elements, or reads bytes as another dtype.

// Differences of one dialect's op from the common rules, as bits.
using Quirks = unsigned;
inline constexpr Quirks kCopies = 1U << 0;          // A view elsewhere; a copy here.
inline constexpr Quirks kRetypes = 1U << 1;         // In place, it gives its destination the result's dtype.
inline constexpr Quirks kNeedsRank = 1U << 2;       // Not modelled on 0-d tensors.
inline constexpr Quirks kNeedsElements = 1U << 3;   // Not modelled on empty tensors.
inline constexpr Quirks kDenseWrites = 1U << 4;     // Eager ignores the strides of its destination.
inline constexpr Quirks kWritesInStatic = 1U << 5;  // Paddle's to_static keeps it in place.
inline constexpr Quirks kEagerOnly = 1U << 6;       // Paddle's to_static declines it.
inline constexpr Quirks kCheckedView = 1U << 7;     // Paddle's to_static knows that it is a view.
inline constexpr Quirks kTensorsOnly = 1U << 8;     // Called by name, it takes a scalar only as a 0-d tensor.
inline constexpr Quirks kPromotes = 1U << 9;  // Paddle promotes its float tensors, and rejects other mixes.
inline constexpr Quirks kSeveralSteps = 1U << 10;  // Eager composes it of other ops, with their checks.
inline constexpr Quirks kMadeOfViews = 1U << 11;   // Paddle's view check takes its tensors for viewed ones.
inline constexpr Quirks kSwapFails = 1U << 12;     // Paddle's to_static fails to swap it for its plain form.

// An op in one framework.
struct Variant {
  Calls calls = 0;              // None: the framework has no such op.
  DTypeSet dtypes = kAnyDType;  // The first tensor operand's dtypes that are known to work,
  DTypeSet rejects;             // and those known to raise. Any other is unsupported.
  Quirks quirks = 0;
  std::string_view spelling;  // See spelling.h. Empty: as in a case file.
};

// Everything about one op. Records that share a name are overloads, tried in table order.
struct Op {
  std::string_view name;
  std::string_view signature;  // "Tensor input, Dim dim=0, *, Scalar alpha=1"
  Role role = Role::Pure;      // Of the plain form; see role_of.
  Traits traits = 0;
  std::string_view symbol;  // "+"
  int destination = 0;      // The parameter that a write changes.

  // Gives layouts of the first operand's memory, or none, and then `kernel` makes a copy. For a write
  // it narrows the destination.
  void (*view)(Call&) = nullptr;
  void (*kernel)(Call&) = nullptr;
  std::shared_ptr<const Formula> formula;  // For the kernel that the pointwise ops share.
  void (*draw)(Draw&) = nullptr;           // Arguments that the parameters' types don't say how to draw.

  Variant torch;
  Variant paddle;

  // Filled in by the table.
  Family family = Family::Unmodelled;
  std::string_view alias_of;  // The op that this is another name for, if any.
  std::vector<Parameter> parameters;
  std::shared_ptr<const CalledOp> called;  // Only for an op that is not in the table.

  bool has(Traits trait) const { return (traits & trait) != 0; }
  const Variant& in(Dialect dialect) const { return dialect == Dialect::Torch ? torch : paddle; }
  Calls calls() const { return torch.calls | paddle.calls; }  // What parses.
};

// Every record. Addresses are stable.
std::span<const Op> op_table();

// The role of the statement's form in a dialect: `x.eq_(y)` is a Write in torch and a Retype in paddle.
Role role_of(const Statement& statement, Dialect dialect);

// Whether it writes to an `out=`, in the table's form or as a called op.
bool has_out(const Statement& statement);

// The argument if it was given, and otherwise the parameter's default.
inline const Arg& argument(const Statement& statement, int parameter) {
  const Arg& given = statement.args[parameter];
  return given.is(Arg::Kind::Absent) ? statement.op->parameters[parameter].fallback : given;
}

}  // namespace conform
