#pragma once

#include <cstdint>

#include "cli/flags.h"

namespace conform {

// The exit statuses, in increasing order of severity. A command returns the most severe that applies.
enum class Exit : std::uint8_t { Clean = 0, NewDivergence = 1, BadInput = 2, NoTarget = 3 };

constexpr Exit more_severe(Exit a, Exit b) { return a < b ? b : a; }

// Whether the command could not do all that it was asked to.
constexpr bool is_error(Exit status) { return status == Exit::BadInput || status == Exit::NoTarget; }

// A subcommand declares its flags, parses them and does its work. main.cpp has the table of them, and
// turns what they throw into a message and a status.
Exit run_command(Flags& flags);
Exit check_command(Flags& flags);
Exit fuzz_command(Flags& flags);
Exit reduce_command(Flags& flags);
Exit repro_command(Flags& flags);
Exit explain_command(Flags& flags);
Exit eval_command(Flags& flags);
Exit generate_command(Flags& flags);
Exit import_command(Flags& flags);
Exit merge_command(Flags& flags);
Exit compare_command(Flags& flags);
Exit accept_command(Flags& flags);
Exit targets_command(Flags& flags);
Exit ops_command(Flags& flags);

}  // namespace conform
