#pragma once

#include <string>
#include <utility>

#include "engine/program/program.h"
#include "engine/support/json.h"

// Reads and prints compiler options for files and command lines. Reading throws CaseError.
namespace conform {

Options read_options(const Json& json);
Json options_json(const Options& options);

// Parses text such as "max_fusion_size=2". The value is read as JSON, or as Python's True, False or None.
// Anything else is a string.
Options::value_type parse_option(std::string_view text);
std::string option_text(const std::string& key, const std::string& value);

}  // namespace conform
