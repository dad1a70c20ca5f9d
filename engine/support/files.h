#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// Functions that find, read and write files. On failure they throw CaseError with the path and the reason.
namespace conform {

// Lists the files under a folder recursively and in sorted order. Follows links and skips hidden entries.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder);

// For a folder, lists its *.json files recursively and in sorted order, except hidden files and a campaign's
// summary.json. Any other path is assumed to be a case file and is returned unchecked.
std::vector<std::filesystem::path> case_paths(const std::filesystem::path& path);

// Returns the file's contents. Stops reading soon after kMaxFileBytes, so the caller must check the size.
std::string read_file(const std::filesystem::path& path);

// Creates any missing parent folders. A regular file is replaced atomically.
void write_file(const std::filesystem::path& path, std::string_view text);

// Whether this is the temporary file of a `write_file` that has not finished.
bool is_unfinished_write(const std::filesystem::path& path);

}  // namespace conform
