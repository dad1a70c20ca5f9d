#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/eager/analysis.h"

namespace conform::reducer {

// A case on its way to being minimal. It is in single assignment.
struct Draft {
  Case program;
  NameId witness = kNoName;  // The input or output that has to differ; without one, any may.
  int swapped = -1;          // A statement that the last edit gave another op.
  int raises = -1;           // Until the first edit: the statement of the body at which the compiler raises.
};

// An edit may leave names undefined, and the driver drops whatever uses them. It need not keep the case
// legal or the symptom either: the driver asks the engine about the first, and the target about the second.
using Edit = std::function<void(Draft&)>;
using Edits = std::vector<Edit>;

// Lists the edits worth trying, the boldest first. Each is applied to a copy of the draft, while the draft
// and the analysis last.
using Propose = Edits(const Draft&, const Analysis&);

Propose pairs, gradients, blocks, statements, outputs, options, calls, numbers, bypass, value_to_input,
    pure_forms, simpler_ops, custom_ops;
Propose inputs, ranks, sizes, dtypes, arguments, values, names;

struct Pass {
  std::string_view name;
  Propose* propose;
  double chance = 0;      // That an edit keeps the difference, roughly. It decides what is tried on spec.
  bool cuts = false;      // It decides which statements stay, and what they work on.
  bool reshapes = false;  // Its edits leave dimensions and indices out of range, for the driver to mend.
};

// In the order in which they run.
std::span<const Pass> pass_table();

// The passes that cut come before it.
std::size_t first_polishing_pass();

}  // namespace conform::reducer
