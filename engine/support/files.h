#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// Finding, reading and writing files. All throw CaseError, with the path and the cause.
namespace conform {

// All that is not a folder or hidden, at any depth and through links, in order. Throws CaseError.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder);

// A folder's *.json files at any depth, sorted, without hidden ones and a campaign's summary.json.
// Anything else is taken for a case file, and reading it will tell.
std::vector<std::filesystem::path> case_paths(const std::filesystem::path& path);

// The file's bytes; of a file past kMaxFileBytes, just enough to tell that.
std::string read_file(const std::filesystem::path& path);

// Makes the folders above the file. A regular file is replaced whole or not at all.
void write_file(const std::filesystem::path& path, std::string_view text);

// Whether the file is one that `write_file` had not finished.
bool is_draft(const std::filesystem::path& path);

}  // namespace conform
