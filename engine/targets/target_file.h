#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/targets/framework_target.h"

// Targets from files and flags. docs/target-files.md has the format. All throw CaseError, with the file and
// the place.
namespace conform {

// The built-in ones, from files/, by name.
const std::vector<FrameworkTarget>& framework_targets();

// Null if no built-in one has the name.
const FrameworkTarget* find_framework_target(std::string_view name);

bool is_target_file(std::string_view word);  // Or else it is a target's name.
FrameworkTarget read_target_file(const std::filesystem::path& path);

// The target with --backend. Without one to start from, it is the first built-in one that has a backend.
FrameworkTarget with_backend(const FrameworkTarget* base, const std::string& backend);

// The target with --option.
FrameworkTarget with_options(FrameworkTarget target, const Options& options);

// A target from its `additions`. It reads no file of the user's.
FrameworkTarget restore_target(const std::vector<std::string>& additions);

}  // namespace conform
