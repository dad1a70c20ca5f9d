#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// The value of a reserved word: True, False, None, nan, inf or a dtype.
std::optional<Arg> constant_named(std::string_view word);

bool is_python_keyword(std::string_view word);

// Returns the reason why a tensor cannot have this name, or nothing if the name is valid.
std::optional<std::string> name_problem(std::string_view name);

// Returns the name's index in `names`, adding it if it is new. Throws CaseError if it is invalid.
NameId intern(std::string_view name, std::vector<std::string>& names);

}  // namespace conform
