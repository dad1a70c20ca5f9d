#include "cli/cases.h"

#include <algorithm>
#include <filesystem>

#include "cli/console.h"
#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "engine/support/messages.h"
#include "oracle/findings/finding.h"
#include "oracle/verdict/shortfalls.h"
#include "reports/columns.h"

namespace conform {

std::string case_file_of(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored) ? (std::filesystem::path(path) / "case.json").string()
                                                      : path;
}

std::string about_line(const Case& program, const Judgement& judgement) {
  const std::string about = judgement.verdict == Verdict::Diverge ? description_of(program) : "";
  return about.empty() ? "" : indented(printable(about) + "\n", 2);
}

void ComparedCases::add(const Judgement& judgement, bool as_recorded) {
  if (as_recorded) {
    ++refused_as_recorded_;
    return;
  }
  ++cases_;
  if (judgement.compared()) ++compared_;
  if (judgement.compared() && !(judgement.is_clean() && judgement.execution.ran_unchanged)) ++changed_;
  if (judgement.verdict == Verdict::Refused || judgement.verdict == Verdict::Undefined)
    ++refused_or_undefined_;
}

std::optional<std::string> ComparedCases::shortfall(const std::vector<std::string>& paths,
                                                    bool reported) const {
  if (compared_ > 0 && changed_ == 0) return kRanUnchanged;
  const bool folders =
      std::ranges::any_of(paths, [](const std::string& path) { return case_file_of(path) != path; });
  if (!folders && !reported) return compared_too_few(compared_ + refused_or_undefined_, cases_, "case");
  return compared_too_few(compared_, cases_ > 0 ? cases_ : refused_as_recorded_, "case");
}

void warn_of_typos(const std::string& path, const Case& program, const std::string& in_use) {
  std::vector<std::string> kinds;
  for (int kind = 0; kind <= static_cast<int>(Kind::Stride); ++kind)
    kinds.emplace_back(to_string(static_cast<Kind>(kind)));
  for (const auto& [target, record] : program.known) {
    if (target != in_use && target != program.target && std::ranges::count(target_names(), target) == 0)
      warn(path + ": known: " + unknown("target", target, target_names()));
    for (const std::string& kind : record.kinds) {
      if (std::ranges::count(kinds, kind) == 0) warn(path + ": known: " + unknown("kind", kind, kinds));
    }
  }
}

Exit for_each_case_file(const std::vector<std::string>& paths,
                        const std::function<Exit(const std::string&)>& visit,
                        const std::function<void(const std::string&)>& complain) {
  Exit status = Exit::Clean;
  for (const std::string& path : paths) {
    std::vector<std::filesystem::path> files;
    try {
      files = case_paths(path);
      if (files.empty()) throw CaseError(path + ": the folder has no case files (*.json)");
    } catch (const CaseError& error) {
      complain(error.what());
      status = more_severe(status, Exit::BadInput);
    }
    for (const std::filesystem::path& file : files) status = more_severe(status, visit(file.string()));
  }
  return status;
}

}  // namespace conform
