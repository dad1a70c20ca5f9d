#pragma once

#include <cstdint>
#include <vector>

#include "engine/eager/interpreter.h"
#include "engine/program/program.h"

namespace conform::selection {

// A set of elements in one block of memory, with one bit for each. Elements past the 64th share bits, which
// can report an overlap that doesn't exist but never misses one.
using Cells = std::uint64_t;

// How a tensor lies in its memory.
enum class LayoutKind : std::uint8_t {
  Base,
  Alias,  // A view with the same layout as its base.
  Reshaped,
  Permuted,
  Prefix,  // Dense, and covers only the start of the block.
  Offset,  // Dense, and starts after the start of the block.
  Gapped,
  Repeating,  // Its elements overlap each other, as after `expand`.
  Retyped     // It reads the block as another dtype.
};

// What a statement did, classified by what matters to a compiler's handling of memory. Updates and the kinds
// after it change an existing tensor.
enum class EffectKind : std::uint8_t {
  Views,
  Makes,      // Reads nothing.
  Copies,     // Returns an operand's values unchanged: `clone`, `* 1`.
  Maps,       // Pointwise.
  Shuffles,   // Returns an operand's values in another order.
  Mixes,      // Keeps the shape, but is not pointwise.
  Computes,   // Any other op that returns a new tensor.
  Updates,    // Pointwise in place, reading its destination.
  Fills,      // Overwrites its destination without reading a tensor.
  Assigns,    // Overwrites its destination from another tensor.
  Patches,    // Writes a regular part of its destination.
  Scatters,   // Writes the elements that indices or a mask select.
  Rewrites,   // Any other op in place.
  Outputs,    // Writes to an `out=`.
  Batches,    // Writes a list of destinations.
  Relayouts,  // Changes a tensor's shape, strides or memory in place.
};

constexpr bool changes_tensor(EffectKind effect) { return effect >= EffectKind::Updates; }

// The chain of views that leads from a block of memory to a name.
struct Path {
  LayoutKind layout = LayoutKind::Base;
  LayoutKind root_layout = LayoutKind::Base;  // The layout of `root`.
  NameId root = kNoName;                      // The argument or result that the chain starts from.
  const Op* view = nullptr;                   // The last op of the chain.
  const Op* outer = nullptr;                  // The op before the last.
  int step = -1;                              // The step at which the last op ran.
  bool layout_changed = false;                // The last op changed the layout in place.
  bool changed_via_alias = false;  // That change was made through another name for the same object.
};

// One read, write or return of a tensor.
struct MemoryAccess {
  int step = 0;  // For a returned tensor, this is the total number of steps.
  int memory = 0;
  Path path;
  Cells cells = 0;
  Cells changed = 0;  // For a write, the cells whose value changed.
  bool is_observable =
      false;  // Dropping the write, or reading other values, would change what the caller sees.
};

// What one statement did when it ran.
struct Event {
  const Statement* statement = nullptr;
  EffectKind effect = EffectKind::Views;
  DType dtype = DType::Float32;          // The dtype of the first tensor operand.
  DType other_dtype = DType::Float32;    // The dtype of the last tensor operand.
  LayoutKind layout = LayoutKind::Base;  // The layout of the first tensor operand.
  bool is_long = false;                  // The first tensor operand fills a vector register.
  bool is_no_op = false;                 // It changes no value and no layout.
  bool is_uniform = false;               // Its result's elements are all equal, which hides mistakes.
  bool is_observable = false;            // Its result affects what the caller sees.
  int memory = -1;                       // The block of its first result.
  int results = 0;            // How many results it has. New ones lie in consecutive blocks from `memory`.
  std::uint64_t sources = 0;  // The steps that it depends on, with one bit for each.
};

struct Block {
  int maker = -1;  // The step that created it, or -1 for an input.
  int arguments = 0;
  bool returned = false;
  DType dtype = DType::Float32;
  Cells needed = 0;
  std::uint64_t sources = 0;
};

// Which elements each statement of a call read and changed, and whether the caller can observe that.
struct Usage {
  std::vector<Event> events;  // In an illegal program, the last one was not run.
  std::vector<MemoryAccess> reads;
  std::vector<MemoryAccess> writes;
  std::vector<MemoryAccess> returns;
  std::vector<Block> blocks;

  // How the warm-up's arguments differ from the call's.
  bool warmup_shares = false;  // Some of them share memory.
  bool warmup_alike = false;   // They have the same shapes and strides.
  bool warmup_same = false;    // They are the same tensors.
};

// Runs programs on the engine to learn their usage.
class UsageTracer {
 public:
  explicit UsageTracer(Dialect dialect) : machine_(dialect) {}

  // The program must be defined or, with `illegal`, break a precondition in its last statement. The result is
  // valid until the next call, and points into the program.
  const Usage& trace(const Case& program, bool illegal);

 private:
  void enter(const Case& program);
  void compare_warmup(const Case& program);
  Event& begin_event(const Statement& statement);
  void run(const Statement& statement);
  void note_write(const Effect& effect);
  void note_product(const Event& event, const Product& product, const Path& source, const Layout& before);
  MemoryAccess access_of(NameId name, const TensorInfo& info,
                         const std::vector<std::uint8_t>& only = {}) const;
  LayoutKind layout_kind_of(const TensorInfo& info) const;
  void mark_observable();

  Interpreter machine_;
  Step step_;
  std::vector<Path> paths_;  // By name.
  Usage usage_;
};

}  // namespace conform::selection
