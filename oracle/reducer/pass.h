#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/eager/analysis.h"

namespace conform::reducer {

// A case that is being reduced. Every name in it is assigned once.
struct Draft {
  Case program;
  NameId witness = kNoName;  // The input or output that has to differ. If it is not set, any tensor may.
  int swapped = -1;          // The statement whose op the last edit replaced, or -1.
  // The statement of the body at which the compiler raises. It is -1 after the first edit.
  int raises = -1;
};

// An edit may leave names undefined, because the driver removes whatever uses them. It also need not keep the
// case legal or keep the bug: the driver checks the first on the engine and the second on the target.
using Edit = std::function<void(Draft&)>;
using Edits = std::vector<Edit>;

// Lists the edits worth trying, the largest change first. Each is applied to a copy of the draft. The edits
// may refer to the draft and the analysis, which outlive them.
using Propose = Edits(const Draft&, const Analysis&);

Propose pairs, lengths, constructs, gradients, blocks, statements, outputs, options, calls, numbers, bypass,
    value_to_input, pure_forms, simpler_ops, custom_ops;
Propose inputs, ranks, sizes, dtypes, arguments, values, names;

struct Pass {
  std::string_view name;
  Propose* propose;
  // Roughly how often its edits keep the bug. It decides which candidates are tried speculatively.
  double success_rate = 0;
  bool in_removal_phase = false;  // It decides which statements stay and what they operate on.
  // Its edits may leave dimensions and indices out of range, for the driver to repair.
  bool changes_shapes = false;
};

// All passes, in the order in which they run.
std::span<const Pass> pass_table();

// The index of the first pass that only simplifies. The passes of the removal phase come before it.
std::size_t first_simplifying_pass();

}  // namespace conform::reducer
