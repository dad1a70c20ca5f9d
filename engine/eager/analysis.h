#pragma once

#include <optional>
#include <vector>

#include "engine/eager/interpreter.h"
#include "engine/ops/effects.h"
#include "engine/program/blocks.h"

namespace conform {

// The statements of a case share one numbering: first its setup, then its body, then `after`.
inline int statement_count(const Case& program) {
  return static_cast<int>(program.setup.size() + program.body.size() + program.after.size());
}
inline int first_statement(const Case& program, Step::Phase phase) {
  if (phase == Step::Phase::Setup) return 0;
  return static_cast<int>(program.setup.size() + (phase == Step::Phase::After ? program.body.size() : 0));
}
inline Step::Phase phase_of(const Case& program, int index) {
  using enum Step::Phase;
  return index < first_statement(program, Call)    ? Setup
         : index < first_statement(program, After) ? Call
                                                   : After;
}
template <class AnyCase>
auto& statement_at(AnyCase& program, int index) {
  const Step::Phase phase = phase_of(program, index);
  return statements_in(program, phase)[index - first_statement(program, phase)];
}

// The names that a statement uses, in order, with `out` last. A name that is used twice is listed twice.
std::vector<NameId> operands_of(const Statement& statement);

// Whether the case returns or reads any of the statement's results.
bool uses_results(const Case& program, const Statement& statement);

// Renames variables so that no name is assigned twice and each name stands for one tensor. Only assignments
// inside a branch or a loop still reuse a name.
Case single_assignment(Case program);

// Describes how tensors and memory flow through a case, by running it on the engine without its warm-up
// calls. If a statement raises, it and the later statements are described from their text alone. In a loop,
// the recorded values are those of the first iteration.
class Analysis {
 public:
  struct Action {
    Role role = Role::Pure;           // What it did in this run, so never MaybeView.
    std::vector<NameId> changes;      // The tensors whose elements, layout or dtype it changes.
    bool returns_destination = true;  // False if its results are other tensors, as with a custom op.
    bool raises = false;
    bool sized_by_data = false;      // The shape of a result depends on data.
    bool reads_number = false;       // It turns a tensor's element into a Python number.
    bool has_irregular_out = false;  // Its `out=` is strided, or had to be resized.
    bool changes_layout = false;     // It changes a layout in place, other than by permuting a temporary.
    bool changes_argument_layout = false;  // It changes an argument's layout in place, in any way.
  };
  struct Snapshot {
    NameId name = kNoName;
    Array value;
  };

  // `before` and `after` return values only if `keep_values` is set.
  Analysis(const Case& program, Dialect dialect, bool keep_values = false);

  // The case in single-assignment form. Every NameId in this class refers to it.
  const Case& program() const { return program_; }
  Dialect dialect() const { return dialect_; }
  bool share_memory(NameId a, NameId b) const { return family_[a] == family_[b]; }
  int memory(NameId name) const { return family_[name]; }  // Equal for names that share memory.
  const Action& action(int statement) const { return actions_[statement]; }
  bool is_view(NameId name) const { return views_[name]; }
  bool is_number(NameId name) const { return numbers_[name]; }

  // Whether the tensor is computed from a leaf that requires a gradient, so that it probably needs one too.
  bool depends_on_leaf(NameId name) const;

  // The state of an input, or of a result of the setup, when the function is called.
  const TensorInfo& before_call(NameId name) const { return before_call_[name]; }

  // Whether two arguments of this call, which is the case's `args` or a warm-up call, share memory. Unlike
  // `share_memory`, it ignores what the function and the other calls do with them.
  bool has_aliased_arguments(const std::vector<NameId>& call) const;

  // `before` is the value of an operand just before the statement. `after` is the value of a result, or of a
  // changed operand, just after it. Both return null if no value was recorded or the value is undefined.
  const Array* before(int statement, NameId name) const { return find(before_[statement], name); }
  const Array* after(int statement, NameId name) const { return find(after_[statement], name); }

  // The backward slice: marks the statements that can affect the final state of `roots`, or whether the case
  // raises. These are the statements that create a needed tensor or change its memory. A leaf's gradient
  // depends on every result.
  std::vector<bool> slice(const std::vector<NameId>& roots) const;

 private:
  static const Array* find(const std::vector<Snapshot>& snapshots, NameId name);
  void run(bool keep_values);
  void run_section(Step::Phase phase, Interpreter& machine, const Interpreter::Scope& caller,
                   bool keep_values);
  void record(int index, const Statement& statement, const Outcome& outcome);
  void join(NameId a, NameId b);

  Case program_;
  Dialect dialect_;
  std::vector<TensorInfo> before_call_;
  std::vector<Action> actions_;
  std::vector<std::vector<Snapshot>> before_;
  std::vector<std::vector<Snapshot>> after_;
  std::vector<bool> views_;
  std::vector<bool> numbers_;
  std::vector<int> family_;  // Names have the same number if they share memory at some point.
};

}  // namespace conform
