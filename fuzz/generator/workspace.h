#pragma once

#include <optional>

#include "engine/eager/interpreter.h"
#include "fuzz/generator/generator.h"
#include "fuzz/generator/policy.h"

namespace conform {

inline constexpr std::int64_t kUsualElements =
    250;  // The limit for a result, unless the policy has a large size.
inline constexpr std::int64_t kMostElements =
    4500;  // The limit for any result or operand, except under stress.

// The program under construction, and the state that it leaves in the reference engine. An input may be added
// at any point, because nothing can have changed it before its first use.
class Workspace {
 public:
  // A tensor that the function can name.
  struct Variable {
    NameId name = kNoName;
    bool argument = false;
    bool unreliable = false;     // Its elements are unreliable, so they may not be read or returned.
    bool sized_by_data = false;  // Its shape depends on data, so a compiler doesn't know it.
    bool used = false;
    bool helper = false;          // It was made to be an index or a divisor.
    bool viewed = false;          // Paddle's view check treats it as a view or a base, even if it is a copy.
    bool irregular_view = false;  // It derives from a view that overlaps itself or has explicit strides.
  };

  explicit Workspace(Dialect dialect) : dialect_(dialect), machine_(dialect) {}

  void reset(const Policy& policy, std::shared_ptr<Framework> framework = nullptr);

  Dialect dialect() const { return dialect_; }
  const Policy& policy() const { return policy_; }
  const Case& program() const { return program_; }
  int statements() const { return static_cast<int>(program_.body.size()); }
  const std::vector<Variable>& variables() const { return variables_; }
  const TensorInfo& info(NameId name) const { return machine_.tensor(name); }
  bool is_usable(NameId name) const { return !machine_.is_invalidated(info(name).memory); }
  bool is_argument_object(NameId name) const;
  bool has_views(NameId name) const;  // Whether another object shares its memory, or Paddle assumes so.
  int last_written() const { return last_written_; }  // The block that was written last, or -1.
  const std::vector<int>& read_memories() const { return read_memories_; }  // In order, with repeats.
  Risks risks() const { return risks_; }
  const Variable& variable(NameId name) const;

  // Whether a compiler is likely to refuse the statement's change to the tensor. See Policy::allow_refusals.
  bool is_likely_refused(const Statement& statement, Role role, NameId destination) const;
  bool is_likely_refused(const Statement& statement, const Effect& change) const;

  // The tensor's elements, if they are defined and reliable.
  std::optional<Array> value(NameId name) const;

  // Whether input number `index` still has the object, memory and layout that the caller gave it.
  bool is_unchanged_input(std::size_t index) const;

  // A hidden input is not an argument itself; only views of it are. Returns kNoName if there are too many
  // inputs.
  NameId add_input(Array value, bool hidden = false);
  NameId add_helper(Array value);

  // Appends a view to `setup` and makes its result an argument. Returns the result's name, or kNoName.
  NameId add_setup(Statement view);

  // Returns the statement's effects, or null if the engine rejects it or a result is too large or unreliable.
  const Outcome* check(const Statement& statement);
  bool is_illegal(const Statement& statement);

  // Appends the statement that `check` has just accepted. Returns the name of its first result, or kNoName.
  NameId append(Statement statement, const Outcome& outcome, bool with_results);

  // Appends a statement without running it, and gives it `results` result names.
  void append_illegal(Statement statement, std::size_t results);

  // Returns the case without its unused inputs. If `seen` is given, it receives what a caller would observe,
  // or nullopt if that is undefined.
  Case finish(std::vector<NameId> returns, std::optional<Observation>* seen);

 private:
  struct InputObject {
    int object;
    int memory;
  };

  NameId add_name(char letter, int& counter);
  const Outcome* check_any_op(const Statement& statement);
  bool has_allowed_operands(const Statement& statement) const;
  bool is_acceptable(const Statement& statement, const Effect& effect, bool first) const;
  void note_risks(const Statement& statement, const Outcome& outcome);
  void note_writes(const Outcome& outcome);
  bool makes_irregular_view(const Statement& statement, const Effect& effect) const;
  bool writes_retyped_arguments() const;
  void prune_inputs();

  Dialect dialect_;
  Policy policy_;
  Interpreter machine_;
  Case program_;
  std::vector<Variable> variables_;
  std::vector<InputObject> input_objects_;  // For each input.
  std::vector<int> argument_objects_;
  std::vector<int> read_memories_;
  std::vector<int> written_memories_;
  Risks risks_ = 0;
  int last_written_ = -1;
  int temporaries_ = 0;
  int setups_ = 0;
};

}  // namespace conform
