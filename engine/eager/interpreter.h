#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "engine/eager/observation.h"
#include "engine/eager/trace.h"
#include "engine/ops/effects.h"
#include "engine/tensor/storage.h"

namespace conform {

// Executes statements eagerly, one at a time. As in Python, names refer to objects. An object is a layout in
// a block of memory, and several objects may share a block. A Python number is stored as a 0-d tensor.
class Interpreter final : private Operands {
 public:
  using Scope = std::vector<int>;  // The object of each NameId, or -1.

  explicit Interpreter(Dialect dialect, Rounding rounding = {});

  // Sets the framework that runs unmodelled ops. With null, they are Unsupported.
  void set_framework(Framework* framework) { framework_ = framework; }

  // Takes the case's settings and its framework. Unlike after `set_framework`, the framework is also asked
  // when the table has the op and doesn't model this use of it. Such an outcome has `guesses_layout` set.
  void prepare_for(const Case& program);

  // What the enclosing `with` blocks, and the caller, change about a statement.
  struct Context {
    std::optional<DType> autocast;
    // In a checkpointed region: the number of blocks of memory that existed when the region was entered.
    std::optional<int> outer_blocks;
    bool caches_casts = false;  // It is inside some autocast block, even one that switches autocast off.
    bool no_grad = false;
  };
  const Context& context() const { return context_; }
  void set_context(const Context& context);
  int blocks_used() const { return blocks_used_; }

  Randomness randomness() const { return settings_.random; }
  // The questions that have drawn random numbers so far. The framework repeats them to restore its generator.
  const std::vector<std::string>& draws() const { return draws_; }
  void forbid_draws() { settings_.random = Randomness::None; }

  Dialect dialect() const { return dialect_; }
  Rounding rounding() const override { return rounding_; }

  // Forgets every tensor, keeping the allocations.
  void reset();

  void bind_input(NameId name, const Array& value);

  // Computes the statement's effects without applying them. Throws an EngineError if it cannot run.
  const Outcome& prepare(const Statement& statement);

  // How many elements the prepared statement has read.
  std::int64_t elements_read() const;

  // Applies the effects of the last `prepare`, and records them in `step` if that is given.
  void commit(const Statement& statement, Step* step = nullptr);

  // Binds `parameters` to the objects of `arguments` in a new scope, and returns the caller's scope.
  Scope enter(const std::vector<NameId>& parameters, const std::vector<NameId>& arguments);

  // Restores the caller's scope. The `kept` names keep the objects that they had inside the function.
  void leave(Scope caller, const std::vector<NameId>& kept = {});

  const Scope& scope() const { return scope_; }
  bool is_bound(NameId name) const { return name < std::ssize(scope_) && scope_[name] >= 0; }
  const TensorInfo& object(int number) const { return objects_[number]; }
  const TensorInfo& tensor(NameId name) const { return objects_[scope_[name]]; }

  // A tensor's block of memory. Reading a block that eager mode may have reused (see Effect) throws
  // Undefined.
  Storage& storage(int memory) { return blocks_[memory].storage; }
  const Storage& storage(int memory) const { return blocks_[memory].storage; }
  bool is_invalidated(int memory) const { return blocks_[memory].invalidated; }
  Array load(const TensorInfo& tensor) const;

  // What a caller can observe of these objects. Throws Undefined if any of their values is undefined.
  Observation observe(const std::vector<int>& inputs, const std::vector<int>& outputs) const;

 private:
  struct Block {
    Storage storage;
    bool invalidated = false;
    bool holds_bools = false;
    std::vector<double> wide;  // Under Rounding::Mode::Wide, the unrounded floats, by byte offset.
  };
  struct Loaded {
    NameId name;
    Array value;
  };

  const TensorInfo& info(NameId name) override;
  bool has_data() const override { return true; }
  const Array& read(NameId name) override;

  void prepare_op(const Statement& statement);
  void prepare_from_table(const Statement& statement);
  void prepare_under_autocast(const Statement& statement);
  void check_recomputable() const;
  void check_cached_casts(const Statement& statement);
  void check_bools() const;
  bool must_ask(const Statement& statement) const;
  void ask(const Statement& statement);
  void load(const TensorInfo& tensor, Array& array) const;
  void bind(NameId name, int object);
  int add_object(TensorInfo info);
  TensorInfo allocate(const Layout& layout, const Array& value, bool order_known);
  void store(int memory, const Layout& layout, const Array& value, std::span<const std::uint8_t> only);
  int perform(const Effect& effect);
  void note_rebound(const Statement& statement, Step& step);

  Dialect dialect_;
  Rounding rounding_;
  Framework* framework_ = nullptr;
  bool falls_back_ = false;
  CallSettings settings_;
  Context context_;
  std::vector<NameId> leaves_;
  // For the memory of each leaf: how autocast may have cached a cast of it.
  enum class CachedCast : std::uint8_t { None, WithGradient, WithoutGradient, Stale };
  std::map<int, CachedCast> cached_casts_;
  std::vector<std::string> draws_;
  bool has_framework_tensor_ = false;  // Some tensor is lazily signed or complex128.
  bool in_function_ = false;
  Scope scope_;
  bool scope_is_new_ = true;  // True until a step has recorded this scope's names.
  std::vector<TensorInfo> objects_;
  std::vector<Block> blocks_;  // Those past `blocks_used_` are kept for their allocations.
  int blocks_used_ = 0;
  std::deque<Loaded> loaded_;  // The first `reads_` are the operands that the prepared statement has read.
  std::size_t reads_ = 0;
  Outcome outcome_;
};

}  // namespace conform
