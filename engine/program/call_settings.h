#pragma once

#include <map>
#include <string>

#include "engine/program/program.h"
#include "engine/support/json.h"

// The keys of a case file that make up its CallSettings.
namespace conform {

// Throws CaseError.
CallSettings read_call_settings(const Json& file);

// The JSON text of each key that doesn't have its default.
std::map<std::string, std::string> print_call_settings(const CallSettings& settings);

}  // namespace conform
