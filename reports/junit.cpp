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

struct TestCase {
  std::string target;
  std::string name;
  std::string outcome;  // A section of the template, or empty for a plain pass.
  std::string message;
  std::string details;
  std::string file;
  std::string time;
};

std::vector<TestCase> test_cases(const CampaignSummary& summary, const std::string& seconds) {
  std::vector<TestCase> cases;
  const std::string run = summary.is_replay ? "replay" : "campaign";
  std::vector<std::string> shortfalls = summary.shortfalls;
  if (shortfalls.empty() && summary.programs == 0) shortfalls.emplace_back("no program was judged");
  if (shortfalls.empty() && !summary.is_replay)
    cases.push_back({.target = summary.target, .name = run, .time = seconds});
  // CI servers keep one test of a name. The first has the run's own, so that its history shows the failure.
  for (const std::string& why : shortfalls) {
    cases.push_back({.target = summary.target,
                     .name = cases.empty() ? run : fmt::format("{} ({})", run, cases.size() + 1),
                     .outcome = "error",
                     .message = why,
                     .time = cases.empty() ? seconds : ""});
  }
  // The name is the id, which stays when a plainer case gives the finding another title.
  for (const Finding* finding : in_order_of_concern(summary)) {
    const bool fails = summary.is_failed_by(*finding);
    cases.push_back({finding->target.name, finding->id, fails ? "failure" : "skipped",
                     fmt::format("{}{} ({})",
                                 fails            ? ""
                                 : finding->known ? "known divergence: "
                                                  : "new, but below --fail-on: ",
                                 finding->title, join(kind_names(finding->judgement))),
                     description_of(*finding),
                     summary.is_replay ? finding->id : "findings/" + finding->id + "/case.json"});
  }
  for (const FixedSummary& fixed : summary.fixed) {
    cases.push_back({fixed.target, fixed.id, "fixed", "fixed: it agrees now", "", fixed.path});
  }
  for (const CaseSummary& other : summary.cases) {
    const char* outcome = other.verdict == "agree" ? "" : other.verdict == "error" ? "error" : "skipped";
    cases.push_back({other.target, other.path, outcome, other.verdict + ": " + other.rule, "", other.path});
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
                                       {test.outcome, true},
                                       {"message", test.message},
                                       {"details", test.details},
                                       {"file", if_any(test.file)},
                                       {"time", if_any(test.time)}});
  }
  const auto count = [&](const std::string& outcome) {
    return std::to_string(std::ranges::count(cases, outcome, &TestCase::outcome));
  };
  return render_template(kJunitTemplate, mustache::object{{"target", summary.target},
                                                          {"tests", std::to_string(cases.size())},
                                                          {"failures", count("failure")},
                                                          {"errors", count("error")},
                                                          {"skips", count("skipped")},
                                                          {"seconds", seconds},
                                                          {"properties", junit_properties(summary)},
                                                          {"cases", list}});
}

}  // namespace conform
