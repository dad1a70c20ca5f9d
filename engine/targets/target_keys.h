#pragma once

#include "engine/support/json.h"
#include "engine/targets/framework_target.h"

namespace conform {

// Refuses a file of another format, or with a key that no target file has.
void check_target_keys(const Json& file);

// Changes the target that a file extends by what the file says. Its paths must be absolute. Throws CaseError
// with the place.
void apply_target_keys(const Json& file, bool is_users, FrameworkTarget& target);

// Refuses what is neither MODULE:NAME nor of the form of a registered name.
void check_backend(const std::string& backend);

}  // namespace conform
