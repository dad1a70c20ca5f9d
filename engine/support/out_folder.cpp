#include "engine/support/out_folder.h"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/limits.h"

namespace conform {
namespace {

constexpr const char* kWrittenList = ".conform-diff.written";

std::string list_entry(const std::string& name, std::uintmax_t size, std::string_view text) {
  return fmt::format("{} {} {}", digest(text.substr(0, kMaxFileBytes)), size,
                     excerpt(name, std::string_view::npos));
}

void append_entry(const std::filesystem::path& root, const std::string& entry) {
  std::error_code error;
  std::filesystem::create_directories(root, error);
  if (!error) {
    std::ofstream list(root / kWrittenList, std::ios::app);
    if (!(list << entry + "\n" << std::flush)) error = {errno, std::generic_category()};
  }
  if (error) throw CaseError(fmt::format("{}: cannot write it: {}", root.string(), error.message()));
}

}  // namespace

void add_file(const std::filesystem::path& path, std::string_view text) {
  std::error_code ignored;
  if (!std::filesystem::exists(std::filesystem::symlink_status(path, ignored))) return write_file(path, text);
  if (std::filesystem::is_regular_file(path, ignored) && read_file(path) == text) return;
  throw CaseError(
      fmt::format("--out: {} would be replaced, and has other contents; move it away, or name another folder",
                  path.string()));
}

OutFolder::OutFolder(std::filesystem::path root) : root_(std::move(root)) {
  std::ifstream list(root_ / kWrittenList);
  for (std::string line; std::getline(list, line);) entries_.insert(line);
}

// Returns an empty string unless it is a regular file, because writing to a link would change its target.
std::string OutFolder::entry_on_disk(const std::string& name) const {
  const std::filesystem::path path = root_ / name;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(std::filesystem::symlink_status(path, ignored))) return {};
  return list_entry(name, std::filesystem::file_size(path, ignored), read_file(path));
}

void OutFolder::check_replaceable(const std::string& name) const {
  std::error_code ignored;
  if (!std::filesystem::exists(std::filesystem::symlink_status(root_ / name, ignored))) return;
  if (const std::string entry = entry_on_disk(name); !entry.empty() && entries_.contains(entry)) return;
  throw CaseError(
      fmt::format("--out: {} would be replaced, but conform-diff did not write it, or it has been edited "
                  "since; move it away, or name another folder",
                  (root_ / name).string()));
}

void OutFolder::write(const std::string& name, std::string_view text) {
  const std::string entry = list_entry(name, text.size(), text);
  check_replaceable(name);
  // Add the new entry before writing, and keep the old one, so that the file on disk matches an entry
  // whenever the process is killed.
  if (entries_.insert(entry).second) append_entry(root_, entry);
  write_file(root_ / name, text);
}

void OutFolder::remove_if_ours(const std::string& name) const {
  const std::string entry = entry_on_disk(name);
  if (entry.empty() || !entries_.contains(entry)) return;
  std::error_code error;
  std::filesystem::remove(root_ / name, error);
  if (error)
    throw CaseError(fmt::format("{}: cannot remove it: {}", (root_ / name).string(), error.message()));
}

}  // namespace conform
