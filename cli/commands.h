#pragma once

#include <cstdint>

#include "cli/flags.h"

namespace conform {

// The exit statuses. The highest that applies is returned.
enum class Exit : std::uint8_t { Clean, NewDivergence, BadInput, NoTarget };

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
