#include "oracle/findings/summary.h"
#include "reports/cause_report.h"
#include "reports/check_report.h"
#include "reports/check_sharing.h"
#include "reports/page_template.h"
#include "reports/templates.h"

namespace conform {
namespace {

constexpr const char* kFindingsTemplate = R"({{{results}}}{{#has_table}}<table class="results">
<tr><th></th><th>eager</th><th>compiled</th></tr>
{{#table}}<tr><th>{{label}}</th>{{#sides}}<td class="text">{{#marked}}<mark>{{text}}</mark>{{/marked}}{{^marked}}{{text}}{{/marked}}</td>{{/sides}}</tr>
{{/table}}</table>{{/has_table}}
{{#origin}}<pre>{{origin}}</pre>{{/origin}}
{{#conclusions}}<p>{{.}}</p>{{/conclusions}})";

std::string findings_html(const CheckReport& report) {
  mustache::list table;
  for (const Row& row : report.whole.rows) {
    const auto side = [&](const std::string& text) {
      return mustache::object{{"text", text}, {"marked", row.marked}};
    };
    table.emplace_back(
        mustache::object{{"label", row.label}, {"sides", mustache::list{side(row.left), side(row.right)}}});
  }
  const std::vector<std::string> conclusions = conclusions_of(report);
  return render_template(
      kFindingsTemplate,
      mustache::object{{"results", report.results},
                       {"has_table", !table.empty()},
                       {"table", table},
                       {"origin", if_any(origin_text(report))},
                       {"conclusions", mustache::list(conclusions.begin(), conclusions.end())}});
}

mustache::object checked_row(const CheckReport& report) {
  return {{"id", report.path},
          {"title", report.whole.title.empty() ? report.path : report.whole.title},
          {"anchor", "case-1"},
          {"status", report.known ? "known" : "new"},
          {"own_target", report.target.name},
          {"kinds", join(report.kinds)},
          {"blame", if_any(blame_text(report.blame))},
          {"link", link_to(report.known ? report.known->issue : "")},
          {"program", report.listing.empty() ? report.whole.site : report.listing},
          {"results", findings_html(report)},
          {"has_repro", true},
          {"repro", if_any(report.repro)}};
}

}  // namespace

std::string check_page(const CheckReport& report) {
  mustache::list alerts;
  if (holds_source(report)) alerts.emplace_back(std::string(kSourceWarning));
  for (const std::string& note : report.notes) alerts.emplace_back(note);
  if (!report.shortfall.empty()) alerts.emplace_back(report.shortfall);
  const std::string verdict(to_string(report.verdict));
  const mustache::object source = {{"target", report.target.name},
                                   {"version", report.target.version},
                                   {"commit", report.target.commit},
                                   {"programs", "1"},
                                   {"command", "conform-diff check " + shell_word(report.path)}};
  return render_template(
      kPageTemplate,
      mustache::object{{"target", report.path},
                       {"tally", verdict},
                       {"date", date_of_now()},
                       {"version", if_any(report.target.version)},
                       {"effort", report.effort.empty() ? "1 program" : report.effort},
                       {"judged", report.verdict != Verdict::Error},
                       {"replay", true},
                       {"alerts", alerts},
                       {"rows", report.verdict == Verdict::Diverge ? mustache::list{checked_row(report)}
                                                                   : mustache::list()},
                       {"counts", mustache::list{mustache::object{{"name", verdict}, {"count", "1"}}}},
                       {"sources", mustache::list{source}}});
}

}  // namespace conform
