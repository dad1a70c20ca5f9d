#include "oracle/findings/upgrade.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "engine/compiler/faults.h"
#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "engine/support/json_members.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

constexpr const char* kUnsupportedRelease =
    "this campaign is from before release 0.2 and cannot be opened; convert it with release 0.3 "
    "(`conform-diff merge OLD --out NEW`), or replay its findings/ folder with `conform-diff run`";

// Releases 0.2 and 0.3 accepted these and stored them with a campaign's settings. They can't be given on the
// command line, so a campaign that kept them could never be resumed.
constexpr std::array<std::string_view, 4> kRemovedSettings = {"without=prediction", "without=mutation",
                                                              "without=thrift", "without=yields"};

// Every summary since release 0.2 lists the campaigns that it covers.
bool predates_release_0_2(const Json& summary) {
  return summary.contains("target") && summary.contains("findings") && !summary.contains("campaigns");
}

// Calls `convert` on the member, if the value is an object that has it.
template <class Convert>
void convert_member(Json& object, const char* key, const Convert& convert) {
  if (object.contains(key)) convert(object[key]);
}

// Calls `convert` on each item of the member, if that is a list.
template <class Convert>
void convert_items(Json& object, const char* key, const Convert& convert) {
  if (!object.contains(key) || !object[key].is_array()) return;
  for (Json& item : object[key]) convert(item);
}

void drop_removed_settings(Json& setup) {
  if (!setup.is_string()) return;
  const std::string text = setup.get<std::string>();
  std::vector<std::string> words;
  boost::split(words, text, boost::is_any_of(" "));
  std::erase_if(words,
                [](const std::string& word) { return std::ranges::count(kRemovedSettings, word) > 0; });
  setup = join(words, " ");
}

// Release 0.2 stored an op under the name that the program used, such as `subtract` for `sub`.
void use_canonical_op_name(Json& name) {
  if (!name.is_string()) return;
  const std::vector<const Op*> found = find_ops(name.get<std::string>());
  if (!found.empty()) name = pattern_name(*found[0]);
}

// A cause may name a simulated bug that only another release had.
void drop_unknown_simulated_bug(Json& cause) {
  if (!cause.contains("model") || !cause["model"].is_string()) return;
  if (std::ranges::count(fault_table(), cause["model"].get<std::string>(), &FaultEntry::name) > 0) return;
  cause.update({{"model", ""}, {"forecasts", 0U}, {"borne_out", 0U}, {"complete", false}});
}

void upgrade_cause_member(Json& object) {
  convert_member(object, "cause", [](Json& cause) { cause = upgrade_cause(std::move(cause)); });
}

// The heading of a finding's report.md, which was written while the results of the runs were at hand. The
// title in summary.json is no substitute, because release 0.3 guessed it without them.
std::string stored_title(const std::filesystem::path& folder, const std::string& id) {
  constexpr std::string_view kHeading = "# ";
  constexpr std::size_t kLongest = 400;
  const std::filesystem::path path = folder / "report.md";
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return id;
  const std::string report = read_file(path);
  const std::string_view line = std::string_view(report).substr(0, report.find_first_of("\r\n"));
  if (!line.starts_with(kHeading) || line == kHeading) return id;
  return excerpt(line.substr(kHeading.size()), kLongest);
}

}  // namespace

void refuse_unsupported_release(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "summary.json";
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return;
  Json summary;
  try {
    summary = parse_own_json(read_file(path));
  } catch (const CaseError&) {
    return;  // A damaged summary is reported when the campaign is read.
  }
  if (predates_release_0_2(summary)) throw CaseError(path.string() + ": " + kUnsupportedRelease);
}

Json upgrade_summary(Json summary) {
  if (predates_release_0_2(summary)) throw CaseError(kUnsupportedRelease);
  convert_member(summary, "checkpoint",
                 [](Json& checkpoint) { convert_member(checkpoint, "setup", drop_removed_settings); });
  convert_items(summary, "findings", upgrade_cause_member);
  return summary;
}

Json upgrade_record(Json record) {
  upgrade_cause_member(record);
  return record;
}

Json upgrade_cause(Json cause) {
  for (const char* patterns : {"showings", "covers"}) {
    convert_items(cause, patterns, [](Json& pattern) {
      convert_items(pattern, "steps", [](Json& step) { convert_items(step, "ops", use_canonical_op_name); });
    });
  }
  drop_unknown_simulated_bug(cause);
  return cause;
}

Finding finding_from_case_file(const std::filesystem::path& folder, const Finding& listed,
                               const std::string& framework_version) {
  Finding finding = listed;
  finding.program = read_case(folder / "case.json");
  finding.program.target = listed.target.name;
  finding.title = stored_title(folder, listed.id);
  finding.target.dialect = finding.program.dialect.value_or(Dialect::Torch);
  finding.target.faults = finding.program.faults;
  finding.target.version = framework_version;
  return finding;
}

}  // namespace conform
