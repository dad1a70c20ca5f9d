#include "engine/eager/control_flow.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/eager/numbers.h"
#include "engine/ops/exactness.h"
#include "engine/program/blocks.h"
#include "engine/support/limits.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

class Flow {
 public:
  Flow(std::span<const Statement> statements, Interpreter& machine, int& at, const std::function<void()>& run)
      : statements_(statements), machine_(machine), at_(at), run_(run) {}

  void walk(int begin, int end, std::size_t depth) {
    for (const Extent& part : extents_of(statements_, begin, end, depth)) {
      at_ = part.begin;
      header_ = part.clause;
      part.clause == nullptr ? step() : enter(part);
    }
  }

  // Null while a statement runs.
  const Clause* header() const { return header_; }

 private:
  void check_names(const std::vector<Arg>& args) const {
    for_each_name(args, [&](const Arg& arg) { check_assigned({arg.name()}, machine_); });
  }

  void step() {
    check_names(statements_[at_].args);
    if (statements_[at_].out != kNoName) check_assigned({statements_[at_].out}, machine_);
    count();
    run_();
  }

  void count() {
    if (++steps_ > kMaxStatementsInLoops)
      throw TooLarge(
          fmt::format("its loops run more than the limit of {} statements", kMaxStatementsInLoops));
  }

  void enter(const Extent& block) {
    const Clause& clause = *block.clause;
    check_names(clause.args);
    const auto run_body = [&] {
      count();
      walk(block.begin, block.middle, block.depth + 1);
      at_ = block.begin;
      header_ = &clause;
    };
    if (is_context(clause)) {
      in_context(clause, run_body);
    } else if (handles_errors(clause)) {
      run_try(block, run_body);
    } else if (clause.kind == Clause::Kind::While) {
      while (truth_of(clause.args[0], machine_)) run_body();
    } else if (clause.kind == Clause::Kind::For) {
      const auto [start, stop, stride] = range_of(clause);
      for (std::int64_t i = start; stride > 0 ? i < stop : i > stop; i = checked_add(i, stride)) {
        machine_.bind_input(clause.counter, {DType::Int64, {}, {Number::of_integer(i)}});
        run_body();
      }
    } else if (truth_of(clause.args[0], machine_)) {
      run_body();
    } else {
      walk(block.middle, block.end, block.depth + 1);
    }
  }

  // An error leaves the context set. Whoever catches the error restores it.
  void in_context(const Clause& clause, const std::function<void()>& run_body) {
    const Interpreter::Context outer = machine_.context();
    Interpreter::Context inner = outer;
    if (clause.kind == Clause::Kind::Checkpoint) inner.outer_blocks = machine_.blocks_used();
    if (clause.kind == Clause::Kind::Autocast)
      inner.autocast = clause.args.empty() ? std::nullopt : std::optional(clause.args[0].dtype());
    inner.caches_casts |= clause.kind == Clause::Kind::Autocast;
    inner.no_grad |= clause.kind == Clause::Kind::NoGrad;
    machine_.set_context(inner);
    run_body();
    machine_.set_context(outer);
  }

  void run_try(const Extent& block, const std::function<void()>& run_body) {
    const Interpreter::Context outer = machine_.context();
    try {
      run_body();
    } catch (const Illegal& error) {
      check_recoverable(statements_[at_], error, machine_.dialect());
      machine_.set_context(outer);
      walk(block.middle, block.end, block.depth + 1);
    }
  }

  std::array<std::int64_t, 3> range_of(const Clause& clause) const {
    std::array<std::int64_t, 3> range = {0, 0, 1};
    for (std::size_t i = 0; i < clause.args.size(); ++i) {
      Reliability reliability = Reliability::Exact;
      const Arg bound = constant_of(clause.args[i], machine_, reliability);
      if (reliability != Reliability::Exact) throw Undefined("a number that rounding could decide");
      if (bound.is(Arg::Kind::Float)) throw Illegal(Precondition::DType, "range takes no float");
      range[clause.args.size() == 1 ? 1 : i] = bound.integer;
    }
    if (range[2] == 0) throw Illegal(Precondition::Index, "the step of range is 0");
    return range;
  }

  std::span<const Statement> statements_;
  Interpreter& machine_;
  int& at_;
  const std::function<void()>& run_;
  int steps_ = 0;
  const Clause* header_ = nullptr;
};

// If the statement is a tensor op, appends it with its Python numbers replaced by their current values.
void append_resolved(const Statement& statement, const Outcome& outcome, const Interpreter& machine,
                     std::vector<Statement>& line) {
  if (gives_number(statement) || is_directive(statement)) return;
  Reliability reliability = Reliability::Exact;
  Statement plain = with_constants(statement, machine, reliability);
  plain.clauses.clear();
  if (is_python_op(statement)) {
    // The op table has no identity op, so `y = x` becomes `y = x[...]`.
    plain = {.op = find_ops("getitem").front(),
             .spelling = Spelling::Subscript,
             .args = {Arg::of_name(outcome.effects[0].tensor),
                      Arg::of_list({{.kind = Arg::Kind::Ellipsis}}, Arg::Brackets::Bare)},
             .results = statement.results};
  }
  line.push_back(std::move(plain));
}

}  // namespace

void run_control_flow(std::span<const Statement> statements, Interpreter& machine, int& at,
                      const std::function<void()>& run, const Clause** header) {
  if (std::ranges::all_of(statements, [](const Statement& statement) { return statement.clauses.empty(); })) {
    for (at = 0; at < std::ssize(statements); ++at) run();
    return;
  }
  Flow flow(statements, machine, at, run);
  try {
    flow.walk(0, static_cast<int>(statements.size()), 0);
  } catch (const EngineError&) {
    if (header != nullptr) *header = flow.header();
    throw;
  }
}

void check_recoverable(const Statement& failed, const Illegal& error, Dialect dialect) {
  const UnmodelledOp* op = unmodelled_op(failed);
  if ((op != nullptr && op->custom && !op->custom->writes.empty()) ||
      (mutates_operand(role_of(failed, dialect)) &&
       (error.broken == Precondition::Index || has_out(failed) || failed.args[0].is(Arg::Kind::List))))
    throw Undefined("a write that may fail part of the way through");
}

void check_assigned(const std::vector<NameId>& names, const Interpreter& machine) {
  if (!std::ranges::all_of(names, [&](NameId name) { return machine.is_bound(name); }))
    throw Undefined("a name that the branches taken leave unassigned");
}

std::optional<Case> to_straight_line(const Case& program, Dialect dialect) {
  if (!constructs_keep_values(program)) return std::nullopt;
  Case plain{.names = program.names,
             .inputs = program.inputs,
             .args = program.args,
             .warmup = program.warmup,
             .dynamic = program.dynamic,
             .returns = program.returns,
             .framework = program.framework};
  Interpreter machine(dialect);
  machine.prepare_for(program);
  for (Input& input : plain.inputs) {
    input.requires_grad = input.is_number = false;
    machine.bind_input(input.name, input.value);
  }
  const auto run = [&](const std::vector<Statement>& statements, std::vector<Statement>& line) {
    int at = 0;
    run_control_flow(statements, machine, at, [&] {
      append_resolved(statements[at], machine.prepare(statements[at]), machine, line);
      machine.commit(statements[at]);
    });
  };
  try {
    run(program.setup, plain.setup);
    check_assigned(program.args, machine);
    Interpreter::Scope caller = machine.enter(program.args, program.args);
    run(program.body, plain.body);
    check_assigned(program.returns, machine);
    machine.leave(std::move(caller), program.returns);
    run(program.after, plain.after);
  } catch (const EngineError&) {
    return std::nullopt;
  }
  const std::vector<bool> numbers = number_names(program);
  const auto is_computed_number = [&](NameId name) {
    return numbers[name] && std::ranges::count(program.inputs, name, &Input::name) == 0;
  };
  if (plain.body.size() >= kMaxLines || std::ranges::any_of(plain.returns, is_computed_number) ||
      std::ranges::any_of(plain.args, is_computed_number))
    return std::nullopt;
  if (std::ranges::any_of(plain.warmup,
                          [&](const auto& call) { return std::ranges::any_of(call, is_computed_number); }))
    plain.warmup.clear();
  return plain;
}

}  // namespace conform
