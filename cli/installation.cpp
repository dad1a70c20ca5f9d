#include "cli/installation.h"

#include <cstdlib>

namespace conform {
namespace {

// The folder above bin/.
std::filesystem::path installation_prefix() {
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path().parent_path();
}

bool is_there(const std::filesystem::path& path) {
  std::error_code unknown;
  return path.is_absolute() && std::filesystem::exists(path, unknown);
}

}  // namespace

std::string default_python() {
  if (const char* python = std::getenv("CONFORM_PYTHON"); python != nullptr && *python != '\0') return python;
  const std::filesystem::path prefix = installation_prefix();
  const bool is_environment = is_there(prefix / "pyvenv.cfg") || is_there(prefix / "conda-meta");
  return is_environment && is_there(prefix / "bin/python") ? (prefix / "bin/python").string() : "python3";
}

// Only the folder is resolved. A venv's interpreter is a symbolic link, and which packages it sees depends on
// the folder that the link is in.
std::filesystem::path interpreter_of(const std::filesystem::path& python) {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::canonical(python.parent_path(), error);
  return error ? python : folder / python.filename();
}

std::optional<std::filesystem::path> installed_corpus() {
  const std::filesystem::path corpus = installation_prefix() / "share/conform-diff/corpus";
  return is_there(corpus) ? std::optional(corpus) : std::nullopt;
}

std::optional<std::filesystem::path> own_corpus() {
  const std::filesystem::path checkout = installation_prefix();
  const bool is_checkout = is_there(checkout / "cli/main.cpp") && is_there(checkout / "corpus");
  return is_checkout ? std::optional(checkout / "corpus") : installed_corpus();
}

}  // namespace conform
