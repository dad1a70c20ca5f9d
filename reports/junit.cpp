#include <fmt/core.h>

#include <algorithm>

#include "reports/files.h"
#include "reports/overview.h"
#include "reports/templates.h"

namespace conform {
namespace {

constexpr const char* kJunitTemplate = R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="conform-diff" tests="{{tests}}" failures="{{failures}}" errors="{{errors}}" time="{{seconds}}">
  <testsuite name="{{target}}" tests="{{tests}}" failures="{{failures}}" errors="{{errors}}" skipped="{{skips}}" time="{{seconds}}">
    <properties>
      {{#properties}}
      <property name="{{name}}" value="{{value}}"/>
      {{/properties}}
    </properties>
    {{#cases}}
    <testcase classname="{{class}}" name="{{name}}"{{#file}} file="{{file}}"{{/file}}{{#time}} time="{{time}}"{{/time}}>
      {{#failure}}
      <failure type="diverge" message="{{message}}">{{details}}</failure>
      {{/failure}}
      {{#error}}
      <error message="{{message}}">{{message}}</error>
      {{/error}}
      {{#skipped}}
      <skipped message="{{message}}"/>
      {{/skipped}}
      {{#fixed}}
      <system-out>{{message}}</system-out>
      {{/fixed}}
    </testcase>
    {{/cases}}
  </testsuite>
</testsuites>
)";

enum class TestOutcome : std::uint8_t { Passed, Failure, Error, Skipped, Fixed };

// The section of the template that shows the outcome. A plain pass has none.
const char* template_section(TestOutcome outcome) {
  switch (outcome) {
    case TestOutcome::Failure:
      return "failure";
    case TestOutcome::Error:
      return "error";
    case TestOutcome::Skipped:
      return "skipped";
    case TestOutcome::Fixed:
      return "fixed";
    case TestOutcome::Passed:
      break;
  }
  return "";
}

struct TestCase {
  std::string target;
  std::string name;
  TestOutcome outcome = TestOutcome::Passed;
  std::string message;
  std::string details;
  std::string file;
  std::string time;
};

std::vector<TestCase> test_cases(const CampaignSummary& summary, const std::string& seconds) {
  std::vector<TestCase> cases;
  const std::string run = summary.is_replay ? "replay" : "campaign";
  std::vector<std::string> shortfalls = summary.shortfalls;
  if (shortfalls.empty() && summary.programs == 0) shortfalls.emplace_back("no program was tested");
  if (shortfalls.empty() && !summary.is_replay)
    cases.push_back({.target = summary.target, .name = run, .time = seconds});
  // CI servers keep only one test of each name, so further errors are numbered. The first keeps the name of
  // the passing test, so that this test's history shows the failure.
  for (const std::string& why : shortfalls) {
    cases.push_back({.target = summary.target,
                     .name = cases.empty() ? run : fmt::format("{} ({})", run, cases.size() + 1),
                     .outcome = TestOutcome::Error,
                     .message = why,
                     .time = cases.empty() ? seconds : ""});
  }
  // A finding's test is named by its id, because the title changes when a simpler case is found.
  for (const Finding* finding : sorted_by_priority(summary)) {
    const bool fails = summary.is_failed_by(*finding);
    cases.push_back({finding->target.name, finding->id, fails ? TestOutcome::Failure : TestOutcome::Skipped,
                     fmt::format("{}{} ({})",
                                 fails            ? ""
                                 : finding->known ? "known divergence: "
                                                  : "new, but milder than --fail-on: ",
                                 finding->title, join(kind_names(finding->judgement))),
                     description_of(*finding),
                     summary.is_replay ? finding->id : "findings/" + finding->id + "/case.json"});
  }
  for (const FixedSummary& fixed : summary.fixed) {
    cases.push_back({fixed.target, fixed.id, TestOutcome::Fixed,
                     "fixed: the eager and the compiled run agree", "", fixed.path});
  }
  for (const CaseSummary& other : summary.cases) {
    const TestOutcome outcome = other.verdict == Verdict::Agree   ? TestOutcome::Passed
                                : other.verdict == Verdict::Error ? TestOutcome::Error
                                                                  : TestOutcome::Skipped;
    cases.push_back({other.target, other.path, outcome,
                     fmt::format("{}: {}", to_string(other.verdict), other.rule), "", other.path});
  }
  return cases;
}

mustache::list junit_properties(const CampaignSummary& summary) {
  mustache::list properties;
  const auto add = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) properties.emplace_back(mustache::object{{"name", name}, {"value", value}});
  };
  add("version", summary.version);
  add("commit", summary.commit);
  std::vector<std::string> seeds;
  for (const SourceSummary& source : summary.sources) seeds.push_back(std::to_string(source.seed));
  if (!summary.is_replay) add("seed", seeds.empty() ? std::to_string(summary.seed) : join(seeds));
  add("command", summary.command);
  add("programs", std::to_string(summary.programs));
  add("planted faults", join(summary.faults));
  return properties;
}

}  // namespace

std::string junit_xml(const CampaignSummary& summary) {
  const std::string seconds = fmt::format("{:.1f}", summary.seconds);
  const std::vector<TestCase> cases = test_cases(summary, seconds);
  mustache::list list;
  for (const TestCase& test : cases) {
    list.emplace_back(mustache::object{{"class", test.target},
                                       {"name", test.name},
                                       {template_section(test.outcome), true},
                                       {"message", test.message},
                                       {"details", test.details},
                                       {"file", if_any(test.file)},
                                       {"time", if_any(test.time)}});
  }
  const auto count = [&](TestOutcome outcome) {
    return std::to_string(std::ranges::count(cases, outcome, &TestCase::outcome));
  };
  return render_template(kJunitTemplate, mustache::object{{"target", summary.target},
                                                          {"tests", std::to_string(cases.size())},
                                                          {"failures", count(TestOutcome::Failure)},
                                                          {"errors", count(TestOutcome::Error)},
                                                          {"skips", count(TestOutcome::Skipped)},
                                                          {"seconds", seconds},
                                                          {"properties", junit_properties(summary)},
                                                          {"cases", list}});
}

}  // namespace conform
