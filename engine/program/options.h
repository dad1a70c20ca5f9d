#pragma once

#include <string>
#include <utility>

#include "engine/program/program.h"
#include "engine/support/json.h"

// A compiler's options, as files and command lines spell them. Reading throws CaseError.
namespace conform {

Options read_options(const Json& json);
Json options_json(const Options& options);

// "max_fusion_size=2". The value is JSON, or Python's True, False or None; anything else is a string.
Options::value_type parse_option(std::string_view text);
std::string option_text(const std::string& key, const std::string& value);

}  // namespace conform
