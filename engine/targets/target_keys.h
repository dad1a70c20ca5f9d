#pragma once

#include "engine/support/json.h"
#include "engine/targets/framework_target.h"

namespace conform {

// Throws CaseError if the file has another format number or an unknown key.
void check_target_keys(const Json& file);

// Applies a file's keys to the target that it extends. The file's paths must be absolute. Throws a CaseError
// that names the key.
void apply_target_keys(const Json& file, bool is_user_supplied, FrameworkTarget& target);

// Throws CaseError unless the text is MODULE:NAME or has the form of a registered backend's name.
void check_backend(const std::string& backend);

}  // namespace conform
