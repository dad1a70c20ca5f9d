// junit.xml and index.html. Every value goes through the template engine's escaping.
#include <fmt/core.h>

#include <kainjow/mustache.hpp>

#include "engine/program/messages.h"
#include "reports/cause_report.h"
#include "reports/summary.h"

namespace conform {
namespace {

namespace mustache = kainjow::mustache;

constexpr const char* kJunitTemplate = R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="conform-diff" tests="{{tests}}" failures="{{new}}" errors="{{errors}}" time="{{seconds}}">
  <testsuite name="{{target}}" tests="{{tests}}" failures="{{new}}" errors="{{errors}}" skipped="{{known}}" time="{{seconds}}">
    <properties>
      <property name="version" value="{{version}}"/>
      <property name="seed" value="{{seed}}"/>
      <property name="programs" value="{{programs}}"/>
      {{#faults}}
      <property name="planted faults" value="{{faults}}"/>
      {{/faults}}
    </properties>
    <testcase classname="{{target}}" name="campaign" time="{{seconds}}">
      {{^judged}}
      <error message="no program was judged"/>
      {{/judged}}
    </testcase>
    {{#findings}}
    <testcase classname="{{target}}" name="{{id}}" file="findings/{{id}}/case.json">
      {{#is_known}}
      <skipped message="known divergence: {{kinds}}"/>
      {{/is_known}}
      {{^is_known}}
      <failure type="diverge" message="{{kinds}}">{{description}}</failure>
      {{/is_known}}
    </testcase>
    {{/findings}}
  </testsuite>
</testsuites>
)";

constexpr const char* kIndexTemplate = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>conform-diff: {{target}}</title>
<style>
:root { color-scheme: light dark; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; margin: 1rem 0; }
th, td { border-bottom: 1px solid #8885; padding: .25rem 1.25rem .25rem 0; text-align: left; }
pre { background: #8882; border-radius: 6px; font-size: 13px; overflow-x: auto; padding: .75rem 1rem; }
h3 { margin: 2rem 0 0; overflow-wrap: anywhere; }
.new { color: #d33; font-weight: 600; }
</style>
</head>
<body>
<h1>{{target}}: {{new}} new, {{known}} known{{#has_fixed}}, {{fixed_count}} fixed{{/has_fixed}}</h1>
<p>{{version}}. {{programs}} programs in {{seconds}} s, from seed {{seed}}.
{{#faults}}Planted faults: {{faults}}.{{/faults}}
{{^judged}}<span class="new">No program was judged.</span>{{/judged}}</p>
<table>
<tr>{{#counts}}<th>{{name}}</th>{{/counts}}</tr>
<tr>{{#counts}}<td>{{count}}</td>{{/counts}}</tr>
</table>
{{#has_findings}}
<h2>Findings</h2>
<table>
<tr><th>finding</th><th>status</th><th>kinds</th><th>to blame</th><th>hits</th><th>first seen</th></tr>
{{#findings}}
<tr><td><a href="#{{id}}">{{id}}</a></td><td class="{{status}}">{{status}}</td><td>{{kinds}}</td>
<td>{{blame}}</td><td>{{hits}}</td><td>{{first_seen}} s</td></tr>
{{/findings}}
</table>
{{/has_findings}}
{{#has_fixed}}
<h2>Fixed</h2>
<table>
<tr><th>cause</th><th>case</th><th>upstream report</th></tr>
{{#fixed}}
<tr><td>{{id}}</td><td>{{path}}</td><td>{{issue}}</td></tr>
{{/fixed}}
</table>
{{/has_fixed}}
{{#findings}}
<h3 id="{{id}}">{{id}}</h3>
<p><span class="{{status}}">{{status}}</span>: {{kinds}} &middot;
{{#issue}}{{issue}} &middot;{{/issue}}
<a href="findings/{{id}}/report.md">report.md</a> &middot;
{{#has_repro}}<a href="findings/{{id}}/repro.py">repro.py</a> &middot;{{/has_repro}}
<a href="findings/{{id}}/case.json">case.json</a></p>
<pre>{{description}}</pre>
{{/findings}}
</body>
</html>
)";

mustache::data finding_data(const FindingSummary& finding) {
  mustache::data data;
  data.set("id", finding.id);
  data.set("kinds", join(finding.kinds));
  data.set("blame", blame_text(finding.cause));
  if (!finding.issue.empty()) data.set("issue", finding.issue);
  data.set("hits", std::to_string(finding.hits));
  data.set("first_seen", fmt::format("{:.1f}", finding.first_seen_seconds));
  data.set("status", finding.known ? "known" : "new");
  data.set("is_known", finding.known);
  data.set("has_repro", finding.has_repro);
  data.set("description", finding.description);
  return data;
}

mustache::list count_data(const CampaignSummary& summary) {
  mustache::list counts;
  const auto add = [&](const std::string& name, std::int64_t count) {
    if (count > 0) counts.emplace_back(mustache::object{{"name", name}, {"count", std::to_string(count)}});
  };
  for (const auto& [verdict, count] : summary.verdicts) add(verdict, count);
  add("reference gaps", summary.reference_gaps);
  add("unconfirmed", summary.unconfirmed);
  return counts;
}

std::string render_page(const char* page, const CampaignSummary& summary) {
  mustache::list findings;
  std::size_t known = 0;
  for (const FindingSummary& finding : summary.findings) {
    findings.push_back(finding_data(finding));
    known += finding.known ? 1 : 0;
  }
  mustache::list fixed;
  for (const FixedSummary& entry : summary.fixed) {
    fixed.emplace_back(mustache::object{{"id", entry.id}, {"path", entry.path}, {"issue", entry.issue}});
  }
  mustache::data data;
  data.set("has_fixed", !fixed.empty());
  data.set("fixed_count", std::to_string(fixed.size()));
  data.set("fixed", fixed);
  data.set("target", summary.target);
  data.set("version", summary.version);
  if (!summary.faults.empty()) data.set("faults", join(summary.faults));
  data.set("seed", std::to_string(summary.seed));
  data.set("programs", std::to_string(summary.programs));
  data.set("seconds", fmt::format("{:.1f}", summary.seconds));
  data.set("judged", summary.programs > 0);
  data.set("errors", summary.programs > 0 ? "0" : "1");
  data.set("tests", std::to_string(findings.size() + 1));
  data.set("new", std::to_string(findings.size() - known));
  data.set("known", std::to_string(known));
  data.set("counts", count_data(summary));
  data.set("has_findings", !findings.empty());
  data.set("findings", findings);
  return printable(mustache::mustache(page).render(data));
}

}  // namespace

std::string junit_xml(const CampaignSummary& summary) { return render_page(kJunitTemplate, summary); }

std::string index_html(const CampaignSummary& summary) { return render_page(kIndexTemplate, summary); }

}  // namespace conform
