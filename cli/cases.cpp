#include "cli/cases.h"

#include <algorithm>
#include <filesystem>

#include "cli/console.h"
#include "engine/program/case_file.h"
#include "engine/program/files.h"

namespace conform {

std::string case_file_of(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored) ? (std::filesystem::path(path) / "case.json").string()
                                                      : path;
}

Exit for_each_case_file(const std::vector<std::string>& paths,
                        const std::function<Exit(const std::string&)>& visit) {
  Exit status = Exit::Clean;
  for (const std::string& path : paths) {
    std::vector<std::filesystem::path> files;
    try {
      files = case_paths(path);
      if (files.empty()) throw CaseError(path + ": the folder has no case files (*.json)");
    } catch (const CaseError& error) {
      warn(error.what());
      status = std::max(status, Exit::BadInput);
    }
    for (const std::filesystem::path& file : files) status = std::max(status, visit(file.string()));
  }
  return status;
}

}  // namespace conform
