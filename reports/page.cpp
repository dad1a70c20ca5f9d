#include <fmt/core.h>

#include <algorithm>

#include "reports/cause_report.h"
#include "reports/exhibit.h"
#include "reports/files.h"
#include "reports/overview.h"
#include "reports/page_template.h"
#include "reports/repro.h"
#include "reports/templates.h"
#include "reports/terminal.h"

namespace conform {
namespace {

constexpr std::size_t kLongestRepro = 100'000;
constexpr std::size_t kOpsInText = 30;
constexpr std::size_t kMostOtherCases = 1000;

std::string first_few(std::vector<std::string> words, std::size_t most) {
  if (words.size() <= most) return join(words);
  const std::size_t more = words.size() - most;
  words.resize(most);
  return fmt::format("{} and {} more", join(words), more);
}

// A script, or for `builtin` the case file.
std::string repro_of(const Finding& finding) {
  return has_repro(finding.target) ? repro_script_of(finding) : pinned_text(finding.program, finding.target);
}

mustache::object finding_row(const CampaignSummary& summary, const Finding& finding, std::size_t number) {
  const Cause& cause = finding.cause;
  const bool has_case = finding.has_runs() || !summary.is_replay;
  mustache::object row = {{"id", finding.id},
                          {"title", finding.title},
                          {"anchor", if_any(!summary.is_replay ? finding.id
                                            : has_case         ? fmt::format("case-{}", number)
                                                               : "")},
                          {"status", finding.status()},
                          {"harm", harm_text(finding.symptom())},
                          {"own_target", finding.target.name},
                          {"kinds", join(kind_names(finding.judgement))},
                          {"blame", if_any(blame_text(cause))},
                          {"hits", std::to_string(finding.hits)},
                          {"issue", if_any(finding.issue)},
                          {"link", link_to(finding.issue)}};
  if (!has_case) return row;
  const std::vector<std::string> essentials =
      finding.has_cause() ? essentials_of(cause.patterns[0]) : std::vector<std::string>();
  const std::string repro = repro_of(finding);
  row.insert({{"has_repro", has_repro(finding.target)},
              {"program", describe(finding.program)},
              {"results", if_any(results_html(finding.program, finding.judgement))},
              {"memory", if_any(memory_picture(finding.program, finding.target.dialect))},
              {"repro", if_any(repro.size() <= kLongestRepro ? repro : "")},
              {"has_essentials", !essentials.empty()},
              {"essentials", mustache::list(essentials.begin(), essentials.end())},
              {"seen_with", first_few({cause.seen_with.begin(), cause.seen_with.end()}, kOpsInText)}});
  return row;
}

// The harms of the findings on the page, the most severe first.
mustache::list harms_of(const CampaignSummary& summary) {
  std::set<Symptom> symptoms;
  for (const Finding& finding : summary.findings) symptoms.insert(finding.symptom());
  mustache::list harms;
  Words listed;
  for (const Symptom symptom : symptoms) {
    if (const auto [harm, added] = listed.emplace(harm_text(symptom)); added) harms.emplace_back(*harm);
  }
  return harms;
}

mustache::list cause_rows(const CampaignSummary& summary) {
  mustache::list rows;
  for (const Finding* finding : sorted_by_priority(summary))
    rows.emplace_back(finding_row(summary, *finding, rows.size() + 1));
  for (const FixedSummary& fixed : summary.fixed) {
    rows.emplace_back(mustache::object{{"id", fixed.id},
                                       {"title", "no longer diverges: " + fixed.path},
                                       {"status", "fixed"},
                                       {"own_target", fixed.target},
                                       {"issue", if_any(fixed.issue)},
                                       {"link", link_to(fixed.issue)}});
  }
  return rows;
}

// Merged campaigns are drawn as if they had started together.
mustache::data chart_data(const CampaignSummary& summary) {
  if (summary.is_replay || summary.findings.empty()) return false;
  std::vector<const Finding*> findings = sorted_by_priority(summary);
  std::ranges::stable_sort(findings, {}, &Finding::found_seconds);
  double length = std::max(findings.back()->found_seconds, 0.01);
  for (const SourceSummary& source : summary.sources) length = std::max(length, source.seconds);
  const auto x_of = [&](double seconds) { return fmt::format("{:.1f}", 40 + 620 * seconds / length); };

  std::string steps = "M40 190";
  mustache::list points;
  for (const Finding* finding : findings) {
    const double share = static_cast<double>(points.size() + 1) / static_cast<double>(findings.size());
    const std::string y = fmt::format("{:.1f}", 190 - 180 * share);
    steps += fmt::format("H{}V{}", x_of(finding->found_seconds), y);
    points.emplace_back(mustache::object{{"x", x_of(finding->found_seconds)},
                                         {"y", y},
                                         {"title", finding->title},
                                         {"status", finding->status()},
                                         {"time", duration_text(finding->found_seconds)}});
  }
  mustache::list ticks;
  for (const double share : {0.25, 0.5, 0.75, 1.0})
    ticks.emplace_back(
        mustache::object{{"x", x_of(share * length)}, {"time", duration_text(share * length)}});
  return mustache::object{{"line", steps + "H660"},
                          {"points", points},
                          {"ticks", ticks},
                          {"most", std::to_string(findings.size())}};
}

template <class Pairs>
mustache::list count_list(const Pairs& counts) {
  mustache::list list;
  for (const auto& [name, count] : counts)
    list.emplace_back(
        mustache::object{{"name", name}, {"count", std::to_string(count)}, {"zero", count == 0}});
  return list;
}

mustache::data coverage_data(const Coverage& coverage) {
  if (coverage.writes.empty()) return false;
  mustache::list columns;
  for (const auto& entry : coverage.writes.begin()->second) columns.emplace_back(entry.first);
  mustache::list writes;
  for (const auto& [write, counts] : coverage.writes)
    writes.emplace_back(mustache::object{{"write", write}, {"cells", count_list(counts)}});
  std::vector<std::string> unused;
  for (const auto& [op, count] : coverage.ops) {
    if (count == 0) unused.push_back(op);
  }
  return mustache::object{{"columns", columns},
                          {"writes", writes},
                          {"hazards", count_list(coverage.hazards)},
                          {"ops", count_list(coverage.ops)},
                          {"used", std::to_string(coverage.ops.size() - unused.size())},
                          {"all", std::to_string(coverage.ops.size())},
                          {"unused", if_any(first_few(unused, kOpsInText))}};
}

mustache::data pattern_data(const PatternCoverage& patterns) {
  if (patterns.registered == 0) return false;
  return mustache::object{{"fired", std::to_string(patterns.fired.size())},
                          {"enabled", std::to_string(patterns.enabled.size())},
                          {"registered", std::to_string(patterns.registered)}};
}

mustache::list rule_rows(const CampaignSummary& summary) {
  mustache::list rows;
  for (const auto& [verdict, counts] : summary.rules) {
    for (const auto& [rule, count] : counts)
      rows.emplace_back(
          mustache::object{{"verdict", verdict}, {"rule", rule}, {"count", std::to_string(count)}});
  }
  return rows;
}

mustache::list step_rows(const CampaignSummary& summary) {
  double total = 0;
  for (const auto& [key, cost] : summary.steps) total += cost.seconds;
  mustache::list rows;
  for (const ActivityName& activity : kActivities) {
    const auto step = summary.steps.find(activity.key);
    if (step == summary.steps.end() || step->second.seconds == 0) continue;
    rows.emplace_back(
        mustache::object{{"step", activity.description},
                         {"compiles", std::to_string(step->second.compiles)},
                         {"time", duration_text(step->second.seconds)},
                         {"share", fmt::format("{:.0f}%", 100 * step->second.seconds / total)}});
  }
  return rows;
}

mustache::list other_case_rows(const CampaignSummary& summary) {
  mustache::list rows;
  for (const bool errors : {true, false}) {
    for (const CaseSummary& other : summary.cases) {
      if (other.verdict == Verdict::Agree || (other.verdict == Verdict::Error) != errors ||
          rows.size() == kMostOtherCases)
        continue;
      rows.emplace_back(mustache::object{
          {"verdict", std::string(to_string(other.verdict))}, {"path", other.path}, {"rule", other.rule}});
    }
  }
  return rows;
}

mustache::list source_rows(const CampaignSummary& summary) {
  mustache::list rows;
  for (const SourceSummary& source : summary.sources) {
    rows.emplace_back(mustache::object{{"target", source.target},
                                       {"version", source.version},
                                       {"commit", source.commit},
                                       {"vector_isa", source.vector_isa},
                                       {"seed", std::to_string(source.seed)},
                                       {"programs", std::to_string(source.programs)},
                                       {"command", source.command}});
  }
  return rows;
}

}  // namespace

std::string index_html(const CampaignSummary& summary) {
  const auto errors = std::ranges::count(summary.cases, Verdict::Error, &CaseSummary::verdict);
  mustache::object data = {{"target", summary.target},
                           {"many_targets", summary.target.find(',') != std::string::npos},
                           {"tally", tally_text(summary)},
                           {"version", if_any(summary.version)},
                           {"date", if_any(summary.date)},
                           {"harms", harms_of(summary)},
                           {"effort", effort_text(summary)},
                           {"faults", if_any(join(summary.faults))},
                           {"judged", summary.programs > 0},
                           {"errors", if_any(errors > 0 ? counted(errors, "case") : "")},
                           {"replay", summary.is_replay},
                           {"noun", summary.is_replay ? "case" : "cause"},
                           {"chart", chart_data(summary)},
                           {"counts", count_list(nonzero_counts(summary))},
                           {"coverage", coverage_data(summary.coverage)},
                           {"patterns", pattern_data(summary.patterns)},
                           {"sources", source_rows(summary)}};
  const auto add_list = [&](const std::string& name, const mustache::list& list) {
    data.emplace("has_" + name, !list.empty());
    data.emplace(name, list);
  };
  const std::vector<std::string> alerts = alerts_of(summary);
  add_list("alerts", {alerts.begin(), alerts.end()});
  add_list("rows", cause_rows(summary));
  add_list("steps", step_rows(summary));
  add_list("rules", rule_rows(summary));
  add_list("cases", other_case_rows(summary));
  return render_template(kPageTemplate, data);
}

}  // namespace conform
