#pragma once

#include <cstdint>
#include <vector>

#include "engine/eager/interpreter.h"
#include "engine/program/program.h"

namespace conform::selection {

// Elements of one block of memory, a bit each. Past the 64th they share bits, which can only add overlap.
using Cells = std::uint64_t;

// How a tensor lies in its memory.
enum class LayoutKind : std::uint8_t {
  Base,
  Alias,
  Reshaped,
  Permuted,
  Prefix,
  Offset,
  Gapped,
  Repeating,
  Retyped
};

// What a statement did, in the terms that a compiler's handling of memory goes by.
enum class EffectKind : std::uint8_t {
  Views,
  Makes,      // Reads nothing.
  Copies,     // Gives an operand's values unchanged: `clone`, `* 1`.
  Maps,       // Pointwise.
  Shuffles,   // Gives an operand's values in other places.
  Mixes,      // Keeps the shape, but is not pointwise.
  Computes,   //
  Updates,    // From here on it changes a tensor. Pointwise, and reads its destination.
  Fills,      //
  Assigns,    //
  Patches,    // A regular part of its destination.
  Scatters,   // Elements that indices or a mask choose.
  Rewrites,   // Any other op in place.
  Outputs,    // `out=`.
  Batches,    // A list of destinations.
  Relayouts,  //
};

// The way from a block of memory to a name.
struct Path {
  LayoutKind layout = LayoutKind::Base;
  LayoutKind root_layout = LayoutKind::Base;  // Of the argument or the result that it starts from,
  NameId root = kNoName;                      // which is this.
  const Op* view = nullptr;                   // The last op on the way,
  const Op* outer = nullptr;                  // and the one before it.
  int step = -1;                              // When it was taken.
  bool relaid = false;                        // The last op changed it in place,
  bool unawares = false;                      // under another name.
};

struct Touch {
  int step = 0;  // The number of steps, for a returned tensor.
  int memory = 0;
  Path path;
  Cells cells = 0;
  Cells changed = 0;   // Of a write: those whose value it changed.
  bool shows = false;  // Dropping the write, or reading other values, would change what the call shows.
};

struct Act {
  const Statement* statement = nullptr;
  EffectKind effect = EffectKind::Views;
  DType dtype = DType::Float32;          // Of the first tensor operand,
  DType other_dtype = DType::Float32;    // and of the last.
  LayoutKind layout = LayoutKind::Base;  // Of the first.
  bool is_long = false;                  // The first fills a vector register.
  bool idle = false;                     // It changes no value and no layout.
  bool flat = false;                     // Its result's elements are all equal, so they say little.
  bool shows = false;                    // Its result bears on what the call shows.
  int memory = -1;                       // Of its first result.
  int results = 0;                       // Fresh ones layout in that block and the next ones.
  std::uint64_t sources = 0;             // The steps that it depends on, a bit each.
};

struct Block {
  int maker = -1;  // The step; -1 for an input.
  int arguments = 0;
  bool returned = false;
  DType dtype = DType::Float32;
  Cells needed = 0;
  std::uint64_t sources = 0;
};

// Which elements each statement of a call read and changed, and whether that can be seen from outside.
struct Usage {
  std::vector<Act> acts;  // An illegal program's last one was not run.
  std::vector<Touch> reads;
  std::vector<Touch> writes;
  std::vector<Touch> returns;
  std::vector<Block> blocks;

  // How the warm-up's arguments differ from the call's.
  bool warmup_shares = false;  // Some share memory.
  bool warmup_alike = false;   // They have the same shapes and strides.
  bool warmup_same = false;    // They are the same tensors.
};

// Runs programs on the engine to learn their usage.
class UsageTracer {
 public:
  explicit UsageTracer(Dialect dialect) : machine_(dialect) {}

  // The program is defined, or `illegal` in its last statement. The result lasts until the next call, and
  // points into it.
  const Usage& trace(const Case& program, bool illegal);

 private:
  void enter(const Case& program);
  void compare_warmup(const Case& program);
  Act& begin_act(const Statement& statement);
  void run(const Statement& statement);
  void note_write(const Effect& effect);
  void note_product(const Act& act, const Product& product, const Path& source, const Layout& before);
  Touch touch(NameId name, const TensorInfo& info, const std::vector<std::uint8_t>& only = {}) const;
  LayoutKind layout_kind_of(const TensorInfo& info) const;
  void find_what_shows();

  Interpreter machine_;
  Step step_;
  std::vector<Path> paths_;  // By name.
  Usage usage_;
};

}  // namespace conform::selection
