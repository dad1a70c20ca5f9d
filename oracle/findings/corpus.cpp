#include "oracle/findings/corpus.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "engine/support/files.h"
#include "engine/support/json_reading.h"
#include "oracle/findings/upgrade.h"
#include "oracle/verdict/status.h"

namespace conform {

std::vector<std::filesystem::path> list_corpus(const std::vector<std::filesystem::path>& places) {
  std::vector<std::filesystem::path> paths;
  for (const std::filesystem::path& place : places) {
    if (std::error_code error; !std::filesystem::exists(place, error))
      throw CaseError(fmt::format("{}: the corpus does not exist", place.string()));
    for (std::filesystem::path& path : case_paths(place)) paths.push_back(std::move(path));
  }
  return paths;
}

std::string id_of_file(const std::filesystem::path& path) {
  constexpr std::size_t kLongest = 80;
  const std::filesystem::path name = path.stem() == "case" ? path.parent_path().filename() : path.stem();
  const std::string id = id_of(name.string(), kLongest);
  return id.empty() ? "case" : id;
}

std::optional<Cause> recorded_cause(const std::filesystem::path& path, const Case& program,
                                    const TargetInfo& target) {
  const std::string text = record_for(program, target).value_or(Known()).cause;
  if (text.empty()) return std::nullopt;
  return at_place(fmt::format("{}: known: {}: cause", path.string(), target.name),
                  [&] { return read_cause(upgrade_cause(parse_json(text))); });
}

std::optional<Cause> cause_with_shared_forms(const std::filesystem::path& path, const Case& program,
                                             const TargetInfo& target) {
  std::optional<Cause> cause = recorded_cause(path, program, target);
  if (!cause || cause->stage.empty()) return cause;
  for (const auto& [name, record] : program.known) {
    const TargetInfo other{.name = name, .version = target.version};
    if (name == target.name || !record_for(program, other).value_or(record).diverges()) continue;
    std::optional<Cause> shared = recorded_cause(path, program, other);
    if (!shared || shared->id != cause->id || shared->stage != cause->stage ||
        shared->passes != cause->passes)
      continue;
    // A simulation is trusted only on the target where it was tested.
    shared->simulation = cause->simulation;
    absorb(*cause, *shared);
  }
  return cause;
}

Cause cause_in_corpus(const std::filesystem::path& path, Diagnosis diagnosis) {
  if (diagnosis.end == Diagnosis::End::Repeat || !diagnosis.cause.simulation.fault.empty())
    return std::move(diagnosis.cause);
  // Ids with these prefixes belong to findings without a cause, which must not be mistaken for this one.
  const std::string id = id_of_file(path);
  diagnosis.cause.id =
      id.starts_with(kUnreducedPrefix) || id.starts_with(kWorsenedPrefix) ? "known-" + id : id;
  return std::move(diagnosis.cause);
}

}  // namespace conform
