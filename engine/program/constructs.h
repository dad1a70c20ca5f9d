#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// A language feature beyond straight-line tensor ops. A target may be unable to compile some of them.
enum class Construct : std::uint8_t { Gradients, GraphBreaks, State, Numbers, Branches, ControlFlowOps };
using Constructs = std::set<Construct>;
inline constexpr std::array kConstructNames = {"gradients", "graph-breaks", "state",
                                               "numbers",   "branches",     "control-flow-ops"};

std::string_view to_string(Construct construct);     // "graph-breaks"
Construct parse_construct(const std::string& name);  // Throws CaseError.
Constructs constructs_of(const Case& program);
Constructs constructs_other_than(const Constructs& constructs);

std::string_view to_string(State state);  // "buffer"

// Whether some input needs a gradient.
bool has_gradients(const Case& program);

// Whether a buffer, a parameter or a captured variable is replaced between calls.
bool replaces_state(const Case& program);

// Returns the case with its state passed as ordinary arguments.
Case without_state(Case program);

// For each name, whether it holds a Python number.
std::vector<bool> number_names(const Case& program);

// The custom ops that the case calls, by name.
CustomOps custom_ops_of(const Case& program);

// Whether the case calls an op that is not in the op table, or has a complex128 input. Python ops don't
// count.
bool has_unmodelled_op_or_dtype(const Case& program);

// Whether the case is straight-line code of modelled ops and dtypes, with no gradients, state, Python
// numbers, graph breaks or `after` lines. Format 1 can express such a program.
bool uses_only_basic_features(const Case& program);

}  // namespace conform
