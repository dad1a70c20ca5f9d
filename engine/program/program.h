#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/tensor/array.h"

namespace conform {

struct Op;
class Framework;

// An index into Case::names. A name may be assigned more than once, as in Python.
using NameId = int;
inline constexpr NameId kNoName = -1;

// An argument as it is written.
struct Arg {
  enum class Kind : std::uint8_t {
    Absent,
    None,
    Bool,
    Int,
    Float,
    DType,
    Name,
    List,
    Slice,
    Ellipsis,
    Complex,
    String,
    MemoryFormat
  };
  // A Bare list has no brackets of its own, like the sizes in `x.view(2, 3)` and the items of a subscript.
  enum class Brackets : std::uint8_t { Square, Round, Bare };

  Kind kind = Kind::Absent;
  Brackets brackets = Brackets::Square;
  bool by_keyword = false;
  bool holds_number = false;  // For a Name: it refers to a Python number, not a tensor.
  std::int64_t integer = 0;   // Bool, Int, DType and Name.
  double real = 0;            // Float.
  // A List's items; a Slice's start, stop and step, each an integer or Absent; or a Complex's two parts.
  std::vector<Arg> items;
  std::shared_ptr<const std::string> text;  // String and MemoryFormat.

  static Arg none() { return {.kind = Kind::None}; }
  static Arg of_bool(bool value) { return {.kind = Kind::Bool, .integer = value ? 1 : 0}; }
  static Arg of_int(std::int64_t value) { return {.kind = Kind::Int, .integer = value}; }
  static Arg of_float(double value) { return {.kind = Kind::Float, .real = value}; }
  static Arg of_dtype(DType dtype) { return {.kind = Kind::DType, .integer = static_cast<int>(dtype)}; }
  static Arg of_name(NameId name) { return {.kind = Kind::Name, .integer = name}; }
  static Arg of_text(Kind kind, std::string text) {
    return {.kind = kind, .text = std::make_shared<const std::string>(std::move(text))};
  }
  static Arg of_list(std::vector<Arg> items, Brackets brackets = Brackets::Square) {
    return {.kind = Kind::List, .brackets = brackets, .items = std::move(items)};
  }
  static Arg of_ints(const Dims& values) {
    Arg list = of_list({});
    list.items.reserve(values.size());
    for (std::int64_t value : values) list.items.push_back(of_int(value));
    return list;
  }

  bool is(Kind other) const { return kind == other; }
  bool is_scalar() const { return is(Kind::Bool) || is(Kind::Int) || is(Kind::Float); }
  bool is_tensor() const { return is(Kind::Name) && !holds_number; }
  bool is_integer() const { return is(Kind::Int) || holds_number; }  // A named number may be a float.
  NameId name() const { return static_cast<NameId>(integer); }
  DType dtype() const { return static_cast<DType>(integer); }
  double as_real() const { return is(Kind::Float) ? real : static_cast<double>(integer); }  // Of a scalar.
};

// Where a statement's result goes.
enum class Form : std::uint8_t {
  Plain,    // As the op's role says: `y = x.add(1)`. Also `x.fill_(1)`, which has no other form.
  InPlace,  // Into the first argument: `x.add_(1)`, `x += 1`, `x.t_()`.
  Out,      // Into `out`: `add(x, 1, out=y)`.
};

// Frameworks implement each spelling separately, so a program keeps the one that was written.
enum class Spelling : std::uint8_t {
  Method,     // x.add(y)
  Function,   // add(x, y); with args[0].by_keyword, add(input=x, other=y)
  Operator,   // x + y, -x, x += y
  Attribute,  // x.T
  Subscript,  // x[i], x[i] = y
};

// The header of a block, such as `if c:`. Consecutive statements whose clauses have the same `id` form one
// block, so removing a block's last statement also removes the block.
struct Clause {
  enum class Kind : std::uint8_t { NoGrad, Autocast, Checkpoint, If, Else, For, While, Try, Except };
  Kind kind = Kind::NoGrad;
  int id = 0;  // An Else has the id and the condition of its If, and an Except has the id of its Try.
  // The condition, the arguments of `range`, or the dtype of an Autocast. An Autocast without a dtype
  // switches autocast off.
  std::vector<Arg> args;
  NameId counter = kNoName;
  bool is_op = false;  // It uses the framework's `cond` or `while_loop` op instead of `if` or `while`.
};

struct Statement {
  const Op* op = nullptr;
  Form form = Form::Plain;
  Spelling spelling = Spelling::Method;
  std::vector<Arg> args;  // One for each of the op's parameters; Absent where the default applies.
  NameId out = kNoName;
  std::vector<NameId> results;       // May be empty: the result is dropped.
  int line = 0;                      // From 1, in the file's list of lines; 0 if not read from a file.
  std::shared_ptr<const Op> own_op;  // Owns `op` if it is not in the op table; see UnmodelledOp.
  std::vector<Clause> clauses;       // The headers of the enclosing blocks, outermost first.
};

// Calls visit(Arg&) on every argument that is a name, including those inside lists. It does not visit `out`.
template <class Args, class Visit>
void for_each_name(Args& args, Visit&& visit) {
  for (auto& arg : args) {
    if (arg.is(Arg::Kind::Name)) visit(arg);
    if (!arg.items.empty()) for_each_name(arg.items, visit);
  }
}

struct Input {
  NameId name = kNoName;
  Array value;
  bool requires_grad = false;
  bool is_number = false;  // It is passed as a Python number. `value` is a 0-d bool, int64 or float64.
};

// Where the function finds a value that is not passed directly as an argument.
enum class State : std::uint8_t { List, Dict, Buffer, Parameter, Captured };
constexpr bool is_container_item(State state) { return state == State::List || state == State::Dict; }

// What a corpus knows about a case on one target.
struct Known {
  enum class Status : std::uint8_t { Open, WontFix, Fixed, Refused };
  Status status = Status::Open;
  std::vector<std::string> kinds;
  // The expected differences, as `difference_names` returns them. If empty, any difference of `kinds`
  // matches.
  std::vector<std::string> differences;
  std::string issue;
  std::string cause;  // JSON text that oracle/causes reads, or empty.

  // Records that override this one from a given framework version on. Their empty members are inherited from
  // this record.
  std::vector<Known> since;
  std::string version;  // In a record of `since`: the first version that it applies to, such as "2.16.0".

  bool diverges() const { return status == Status::Open || status == Status::WontFix; }
};

// A compiler's options by name. Each value is JSON text.
using Options = std::map<std::string, std::string>;

// How a case's random draws are compared.
enum class Randomness : std::uint8_t {
  None,    // A random op makes the case undefined.
  Pinned,  // Both runs start from one seed, and the compiler is asked to draw as eager mode does.
  Free,    // The compiler draws in its own way, so only the relations between draws are compared.
};

// What constructs change about the calls of the function as a whole.
struct CallSettings {
  std::optional<DType> autocast;        // The caller has autocast on during each call.
  bool exact_casts = false;             // The compiler is asked to round wherever the program casts.
  std::optional<double> memory_budget;  // The fraction of activations that the compiler may save.
  Randomness random = Randomness::None;
  bool catches = false;  // The caller catches the error of an illegal warm-up call, and goes on.

  bool operator==(const CallSettings&) const = default;
};

// A case file as plain data. The inputs and `setup` share the caller's scope, and the body sees only `args`.
// `after` sees the caller's scope and the returned names.
struct Case {
  std::vector<std::string> names;
  std::vector<Input> inputs;  // Sorted by name.
  std::vector<Statement> setup;
  std::vector<NameId> args;  // Always filled in, whether or not the file lists them.
  std::vector<std::vector<NameId>> warmup;
  std::vector<Statement> between;  // The hooks that the caller adds just before the last call.
  std::map<NameId, State> state;   // The keys are names in `args`.
  CallSettings settings;
  bool dynamic = false;
  bool fullgraph = true;
  int threads = 1;  // The framework's CPU threads, in both runs.
  Options options;
  std::vector<Statement> body;
  std::vector<NameId> returns;
  std::vector<Statement> after;
  bool backward = false;

  std::string target;
  std::vector<std::string> faults;
  std::optional<Dialect> dialect;
  bool strides = false;  // The outputs' strides are compared too.
  bool race = false;     // It diverges only sometimes, so the compiled function is run many times.
  std::map<std::string, Known> known;
  std::string notes;  // JSON text, or empty.

  // Runs the statements that the engine doesn't model. It is not stored in the file.
  std::shared_ptr<Framework> framework;
};

// A function transform. Each acts on the function's first argument, and gives a function of the same
// arguments.
enum class Transform : std::uint8_t {
  Vmap,  // Maps over the first dimension.
  Grad,  // The gradient of the sum of the result.
  Jvp,   // The derivative in the direction of the last argument.
};

// An op that a case defines. Only the names, the arguments, the body and at most one result of `function` are
// used.
struct CustomOp {
  std::string name;
  Case function;
  std::vector<NameId> writes;  // The arguments that it writes to.
  std::vector<NameId> saves;   // The tensors that it saves for `backward`.
  // Takes the result's gradient and the saved tensors, and returns the gradients of the leading arguments.
  // It makes the op an autograd.Function.
  std::optional<Case> backward;
  std::vector<Transform> transforms;  // They are applied to `function`, the last one first.
  bool is_module = false;             // It is the `forward` of a module, which can have hooks.

  // Whether a compiler sees only the op's schema, and not its body.
  bool is_opaque() const { return !backward && transforms.empty() && !is_module; }
};
using CustomOps = std::map<std::string, std::shared_ptr<const CustomOp>>;

}  // namespace conform
