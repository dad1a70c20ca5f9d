#pragma once

#include <optional>
#include <vector>

#include "engine/eager/interpreter.h"
#include "engine/ops/effects.h"
#include "engine/program/blocks.h"

namespace conform {

// Statements are numbered through a case: its setup, its body, then `after`.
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

// The names that a statement uses, in order, with `out` last. One used twice is listed twice.
std::vector<NameId> operands_of(const Statement& statement);

// Whether the case returns or reads any of the statement's results.
bool uses_results(const Case& program, const Statement& statement);

// The same case with no name assigned twice, so that a name stands for one tensor. Only a branch or a loop
// still assigns a name again.
Case single_assignment(Case program);

// How tensors and memory flow through a case, learned by running it on the engine without its warm-up calls.
// Of a statement that raises, and those after it, only the text is known. In a loop, values are those of the
// first turn.
class Analysis {
 public:
  struct Action {
    Role role = Role::Pure;             // What it did this time, so never MaybeView.
    std::vector<NameId> changes;        // The tensors that it writes, reshapes or retypes.
    bool gives_what_it_changes = true;  // Or else its results are others, as a custom op's.
    bool raises = false;
    bool sized_by_data = false;       // Data decided a result's shape.
    bool reads_number = false;        // It makes a Python number of a tensor's element.
    bool awkward_out = false;         // Its `out=` is strided, or had to be resized.
    bool relayouts = false;           // In place, and more than to reorder the dimensions of a temporary.
    bool relayouts_argument = false;  // In place, in any way.
  };
  struct Snapshot {
    NameId name = kNoName;
    Array value;
  };

  // Values are kept only on request.
  Analysis(const Case& program, Dialect dialect, bool keep_values = false);

  // The case in single assignment, which all names here are of.
  const Case& program() const { return program_; }
  Dialect dialect() const { return dialect_; }
  bool share_memory(NameId a, NameId b) const { return family_[a] == family_[b]; }
  int memory(NameId name) const { return family_[name]; }  // Equal for those that share it.
  const Action& action(int statement) const { return actions_[statement]; }
  bool is_view(NameId name) const { return views_[name]; }
  bool is_number(NameId name) const { return numbers_[name]; }

  // Whether its memory is computed from a leaf's, so that it most likely needs a gradient.
  bool follows_leaf(NameId name) const;

  // An input, or a result of the setup, as the function finds it.
  const TensorInfo& before_call(NameId name) const { return before_call_[name]; }

  // The value of one of the statement's operands just before it, and of a result or a changed operand just
  // after it. Null if there is none, or it has no single meaning.
  const Array* before(int statement, NameId name) const { return find(before_[statement], name); }
  const Array* after(int statement, NameId name) const { return find(after_[statement], name); }

  // The statements that can bear on the final state of the roots, or on whether the case raises: those that
  // make a tensor that is needed, and those that change its memory. A leaf's gradient depends on every
  // result.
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
  std::vector<int> family_;  // Names of one family lie in the same memory at some time.
};

}  // namespace conform
