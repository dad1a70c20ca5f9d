#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// The value of one of the grammar's own words: True, False, None, nan, inf and the dtypes.
std::optional<Arg> constant_named(std::string_view word);

bool is_python_keyword(std::string_view word);

// Why no tensor may be called so, if that is the case.
std::optional<std::string> name_fault(std::string_view name);

// The number of a name, which is added if it is new. Throws CaseError for a fault.
NameId intern(std::string_view name, std::vector<std::string>& names);

}  // namespace conform
