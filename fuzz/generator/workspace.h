#pragma once

#include <optional>

#include "engine/eager/interpreter.h"
#include "fuzz/generator/generator.h"
#include "fuzz/generator/policy.h"

namespace conform {

inline constexpr std::int64_t kUsualElements =
    250;  // The most in a result, unless the policy has a large size.
inline constexpr std::int64_t kMostElements = 4500;  // In any result or operand.

// The program so far, and the state that it leaves in the reference engine. Inputs may be added at any
// point, since nothing can have touched one before its first use.
class Workspace {
 public:
  // A tensor that the function can name.
  struct Variable {
    NameId name = kNoName;
    bool argument = false;
    bool doubtful = false;  // Its elements may not be read or shown.
    bool unsized = false;   // Data decide its shape, so a compiler doesn't know it.
    bool used = false;
    bool helper = false;   // It was made to be an index or a divisor.
    bool viewed = false;   // Paddle's view check would take it for a view or a base, whatever its memory.
    bool tangled = false;  // It is a view of a view whose elements overlap, or that has strides of its own.
  };

  explicit Workspace(Dialect dialect) : dialect_(dialect), machine_(dialect) {}

  void reset(const Policy& policy, std::shared_ptr<Framework> framework = nullptr);

  Dialect dialect() const { return dialect_; }
  const Policy& policy() const { return policy_; }
  const Case& program() const { return program_; }
  int statements() const { return static_cast<int>(program_.body.size()); }
  const std::vector<Variable>& variables() const { return variables_; }
  const TensorInfo& info(NameId name) const { return machine_.tensor(name); }
  bool is_usable(NameId name) const { return !machine_.is_spoiled(info(name).memory); }
  bool is_argument_object(NameId name) const;
  bool has_views(NameId name) const;                  // Another object lies in its memory, or seems to.
  int last_written() const { return last_written_; }  // That memory, or -1.
  const std::vector<int>& read_memories() const { return read_memories_; }  // In order, with repeats.
  Risks risks() const { return risks_; }
  const Variable& variable(NameId name) const;

  // Whether only a daring program would let the statement, of that role, change the tensor.
  bool is_daring(const Statement& statement, Role role, NameId destination) const;
  bool is_daring(const Statement& statement, const Effect& change) const;

  // The tensor's elements, if they have one meaning.
  std::optional<Array> value(NameId name) const;

  // Whether input number `index` still has the object, memory and layout that the caller gave it.
  bool is_pristine(std::size_t index) const;

  // A hidden input is no argument: only views of it are. Gives kNoName when there are too many inputs.
  NameId add_input(Array value, bool hidden = false);
  NameId add_helper(Array value);

  // Runs a view in `setup`, and gives its result, which becomes an argument; or kNoName.
  NameId add_setup(Statement view);

  // What the statement would do, or null if it is not a good next one: rejected, too large, or doubtful.
  const Outcome* check(const Statement& statement);
  bool is_illegal(const Statement& statement);

  // Appends the statement that `check` has just accepted.
  void append(Statement statement, const Outcome& outcome, bool with_results);

  // Appends a statement that is not run, with `results` names.
  void append_illegal(Statement statement, std::size_t results);

  // Gives the case without its unused inputs and, if it is to be had, what a call of it shows.
  Case finish(std::vector<NameId> returns, std::optional<Observation>* seen);

 private:
  struct Given {
    int object;
    int memory;
  };

  NameId add_name(char letter, int& counter);
  const Outcome* check_any_op(const Statement& statement);
  bool has_allowed_operands(const Statement& statement) const;
  bool is_acceptable(const Statement& statement, const Effect& effect, bool first) const;
  void note_risks(const Statement& statement, const Outcome& outcome);
  bool tangles(const Statement& statement, const Effect& effect) const;
  bool writes_retyped_arguments() const;
  void prune_inputs();

  Dialect dialect_;
  Policy policy_;
  Interpreter machine_;
  Case program_;
  std::vector<Variable> variables_;
  std::vector<Given> given_;  // For each input.
  std::vector<int> argument_objects_;
  std::vector<int> read_memories_;
  std::vector<int> written_memories_;
  Risks risks_ = 0;
  int last_written_ = -1;
  int temporaries_ = 0;
  int setups_ = 0;
};

}  // namespace conform
