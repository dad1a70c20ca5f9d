#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/targets/framework_target.h"

// Builds targets from target files and command-line flags. docs/reference.md describes the format. All
// functions throw a CaseError that names the file and the place in it.
namespace conform {

// The built-in targets from files/, sorted by name.
const std::vector<FrameworkTarget>& framework_targets();

// Returns null if no built-in target has the name.
const FrameworkTarget* find_framework_target(std::string_view name);

// The built-in target that best describes a script which passes these arguments to the framework's compile
// function: the one with the most `script_arguments`, all of which the script passes.
const FrameworkTarget& target_for_script(Dialect dialect, const Options& arguments);

bool is_target_file(std::string_view word);  // If not, the word is a target's name.
FrameworkTarget read_target_file(const std::filesystem::path& path);

// Applies --backend to `base`. If `base` is null, starts from the built-in target with that backend, or else
// from the first built-in target that has any backend.
FrameworkTarget with_backend(const FrameworkTarget* base, const std::string& backend);

// Applies --option to the target.
FrameworkTarget with_options(FrameworkTarget target, const Options& options);

// Rebuilds a target from its `additions`, without reading any of the user's files.
FrameworkTarget restore_target(const std::vector<std::string>& additions);

}  // namespace conform
