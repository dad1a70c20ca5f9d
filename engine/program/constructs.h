#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// What a case may have beside a straight line of tensor ops, and a target may be unable to compile.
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

// Whether a buffer, a parameter or a captured variable is not the same in every call.
bool replaces_state(const Case& program);

// For each name, whether it holds a Python number.
std::vector<bool> number_names(const Case& program);

// Those that the case calls, by name.
CustomOps custom_ops_of(const Case& program);

// Whether it calls an op or has a dtype that the table lacks. Python's own arithmetic is no such op.
bool calls_beyond_table(const Case& program);

// Whether it is a straight line of the table's ops, and nothing more, so that format 1 can state it.
bool keeps_to_table(const Case& program);

}  // namespace conform
