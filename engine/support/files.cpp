#include "engine/support/files.h"

#include <fmt/core.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <set>
#include <system_error>

#include "engine/support/error.h"
#include "engine/support/limits.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporaryPrefix = ".conform-diff-";

std::error_code last_error() { return {errno, std::generic_category()}; }

[[noreturn]] void refuse_path(const fs::path& path, std::string_view verb, std::error_code error) {
  throw CaseError(fmt::format("{}: cannot {} it: {}", path.string(), verb, error.message()));
}

bool is_case_name(const fs::path& path) {
  const bool summary = path.filename() == "summary.json" && fs::exists(path.parent_path() / "junit.xml");
  return strcasecmp(path.extension().c_str(), ".json") == 0 && !summary;
}

std::error_code write_bytes(const fs::path& path, std::string_view text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  return file ? std::error_code() : last_error();
}

}  // namespace

std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> paths;
  try {
    std::set<fs::path> entered = {fs::canonical(folder)};  // Links may form a loop.
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink), end;
         entry != end; ++entry) {
      const bool hidden = entry->path().filename().string().starts_with('.');
      std::error_code dangling;
      if (!hidden && !entry->is_directory(dangling)) {
        paths.push_back(entry->path());
      } else if (hidden || !entered.insert(fs::canonical(entry->path())).second) {
        entry.disable_recursion_pending();
      }
    }
  } catch (const fs::filesystem_error& error) {
    refuse_path(folder, "list", error.code());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<fs::path> case_paths(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return {path};
  std::vector<fs::path> paths = files_under(path);
  // A dangling link may have pointed to cases. Keep it, so that reading it reports an error.
  std::erase_if(paths, [&](const fs::path& file) {
    return !is_case_name(file) && (!fs::is_symlink(file, ignored) || fs::exists(file, ignored));
  });
  return paths;
}

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 14> chunk;  // Read in chunks, because a pipe has no size to check first.
  while (file && text.size() <= kMaxFileBytes) {
    file.read(chunk.data(), chunk.size());
    text.append(chunk.data(), file.gcount());
  }
  if (!file.is_open() || file.bad()) refuse_path(path, "read", last_error());
  return text;
}

void write_file(const fs::path& path, std::string_view text) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    // Renaming would replace the link or the device itself, such as /dev/stdout.
    error = write_bytes(path, text);
  } else {
    const long thread = syscall(SYS_gettid);  // The wheel is built for a glibc that has no gettid().
    const fs::path temporary = path.parent_path() / fmt::format("{}{}", kTemporaryPrefix, thread);
    error.clear();
    if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
    if (!error) error = write_bytes(temporary, text);
    if (!error) fs::rename(temporary, path, error);
    if (std::error_code ignored; error) fs::remove(temporary, ignored);
  }
  if (error) refuse_path(path, "write", error);
}

bool is_unfinished_write(const fs::path& path) {
  return path.filename().string().starts_with(kTemporaryPrefix);
}

}  // namespace conform
