#include "fuzz/campaign/ledger.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/case_file.h"
#include "oracle/signature.h"
#include "reports/bug_report.h"
#include "reports/repro.h"
#include "reports/terminal.h"

namespace conform {
namespace {

constexpr std::size_t kMostVariants = 8;
constexpr std::size_t kMostErrors = 20;

constexpr std::int64_t kReadableElements = 8;

std::string gap_report(const Case& program, const Judgement& judgement) {
  return fmt::format("## {}\n\n```\n{}\nengine:\n{}\neager:\n{}```\n\n", judgement.reference_gap,
                     describe(program), describe(program, judgement.reference.observation),
                     describe(program, judgement.execution.eager));
}

// Gaps of one op differ in little but this.
std::string input_types(const Case& program) {
  std::string types;
  for (const Input& input : program.inputs) {
    types +=
        fmt::format("{}:{}:{} ", to_string(input.value.dtype), input.value.rank(), input.value.data.empty());
  }
  return types;
}

}  // namespace

Ledger::Ledger(const CampaignOptions& options, const CampaignHooks& hooks, TargetInfo target,
               Clock::time_point start)
    : options_(options),
      hooks_(hooks),
      target_(std::move(target)),
      start_(start),
      folder_(options.out),
      summary_{.target = target_.name,
               .version = target_.version,
               .faults = target_.faults,
               .seed = options.seed} {
  save_summary();
}

void Ledger::count(const Case& program, const Judgement& judgement) {
  const std::string verdict(to_string(judgement.verdict));
  const bool failed = judgement.verdict == Verdict::Error;
  const bool judged = !failed && judgement.execution.eager.end != Observation::End::NotRun;
  const std::scoped_lock lock(mutex_);
  ++progress_.verdicts[static_cast<std::size_t>(judgement.verdict)];
  ++summary_.verdicts[verdict];
  if (judged) summary_.programs = ++progress_.programs;
  if (judgement.gap != Gap::None) summary_.reference_gaps = ++progress_.reference_gaps;
  if (judgement.reference.status == Reference::Status::Illegal) ++summary_.illegal_verdicts[verdict];
  if (judgement.rule.empty()) return;

  std::map<std::string, std::int64_t>& rules = summary_.rules[verdict];
  const bool first = ++rules[failed ? error_gist(judgement.rule) : judgement.rule] == 1;
  if (!failed || !first || rules.size() > kMostErrors) return;
  const std::string file = fmt::format("errors/{}.json", rules.size());
  folder_.write(file, case_text(program));
  if (hooks_.warning) hooks_.warning(fmt::format("{}: {}", (options_.out / file).string(), judgement.rule));
}

void Ledger::count_unconfirmed() {
  const std::scoped_lock lock(mutex_);
  ++summary_.unconfirmed;
}

void Ledger::count_unreadable(const std::string& message) {
  warn(message);
  const std::scoped_lock lock(mutex_);
  ++progress_.unreadable_cases;
}

void Ledger::warn(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (hooks_.warning) hooks_.warning(message);
}

bool Ledger::wants(const std::string& id, const std::string& ops) const {
  const std::scoped_lock lock(mutex_);
  const auto found = findings_.find(id);
  if (found == findings_.end()) return true;
  const Finding& finding = found->second;
  return finding.variants.size() <= kMostVariants &&
         (!finding.variants.contains(ops) || finding.bulk.elements > 0);
}

bool Ledger::has(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return findings_.contains(id);
}

bool Ledger::has_new_finding() const {
  const std::scoped_lock lock(mutex_);
  return progress_.new_findings > 0;
}

bool Ledger::prefers(const std::string& id, const Case& program) const {
  const Bulk bulk = bulk_of(program);
  const std::scoped_lock lock(mutex_);
  const auto found = findings_.find(id);
  return found == findings_.end() || bulk < found->second.bulk;
}

void Ledger::file(const std::string& id, const Reduction& reduction, bool known, Target* target) {
  const Case& program = reduction.program;
  const Judgement& judgement = reduction.judgement;
  std::vector<StageResult> stages;
  if (target != nullptr) stages = judge_stages(program, *target, {.strides = options_.strides});
  Folder::Files files = {{"case.json", case_text(program)},
                         {"report.md", bug_report(program, target_, judgement, stages)}};
  if (has_repro(target_)) files["repro.py"] = repro_script(program, target_, judgement);

  const std::scoped_lock lock(mutex_);
  const std::filesystem::path path = folder_.write("findings/" + id, files);
  const auto [entry, first] = findings_.try_emplace(id);
  Finding& finding = entry->second;
  if (first) finding.summary = {.id = id, .first_seen_seconds = seconds(), .known = known};
  finding.summary.kinds = kind_names(judgement);
  finding.summary.has_repro = has_repro(target_);
  finding.summary.description = describe(program, judgement);
  if (!first && op_names(finding.program) != op_names(program)) save_variant(id, finding.program);
  finding.program = program;
  finding.bulk = bulk_of(program);
  finding.variants.insert(op_names(program));
  if (first) {
    ++progress_.findings;
    progress_.new_findings += known ? 0 : 1;
  }
  save_summary();
  if (first && hooks_.finding)
    hooks_.finding({id, path, known ? Status::Known : Status::New, program, judgement});
}

void Ledger::add_variant(const std::string& id, const Case& program) {
  const std::string ops = op_names(program);
  const std::scoped_lock lock(mutex_);
  std::set<std::string>& variants = findings_.at(id).variants;
  if (variants.size() > kMostVariants || !variants.insert(ops).second) return;
  save_variant(id, program);
}

void Ledger::save_variant(const std::string& id, const Case& program) const {
  folder_.write(fmt::format("variants/{}/{}.json", id, op_names(program)), case_text(program));
}

void Ledger::hit(const std::string& id, double seconds) {
  const std::scoped_lock lock(mutex_);
  FindingSummary& summary = findings_.at(id).summary;
  ++summary.hits;
  summary.first_seen_seconds = std::min(summary.first_seen_seconds, seconds);
}

void Ledger::leave_unreduced(const std::string& symptom_class, const Case& program) {
  const std::scoped_lock lock(mutex_);
  ++summary_.unreduced;
  const auto [kept, first] = unreduced_.try_emplace(symptom_class);
  if (!first && kept->second <= statement_count(program)) return;
  kept->second = statement_count(program);
  folder_.write(fmt::format("unreduced/{}.json", symptom_class), case_text(program));
}

void Ledger::file_gap(const std::string& id, const Case& program, const Judgement& judgement) {
  const std::scoped_lock lock(mutex_);
  GapGroup& group = gaps_[id];
  if (group.summary.hits++ == 0) {
    group.summary.id = id;
    group.summary.description = judgement.reference_gap;
    group.first_case = case_text(program);
    group.report = fmt::format("# The engine and the eager mode of {} disagree\n\n", target_.version);
  }
  if (group.shown.size() >= kMostVariants) return;
  if (!group.shown.insert(error_gist(judgement.reference_gap) + input_types(program)).second) return;
  group.report += gap_report(program, judgement);
  folder_.write("gaps/" + id, Folder::Files{{"case.json", group.first_case}, {"report.md", group.report}});
}

void Ledger::set_reduction_seconds(double seconds) {
  const std::scoped_lock lock(mutex_);
  summary_.reduction_seconds = seconds;
}

CampaignProgress Ledger::report_progress() {
  const std::scoped_lock lock(mutex_);
  progress_.seconds = seconds();
  if (hooks_.progress) hooks_.progress(progress_);
  return progress_;
}

void Ledger::write_summary() {
  const std::scoped_lock lock(mutex_);
  save_summary();
}

void Ledger::save_summary() {
  CampaignSummary summary = summary_;
  summary.seconds = seconds();
  for (const auto& [id, finding] : findings_) summary.findings.push_back(finding.summary);
  std::ranges::stable_sort(summary.findings, {}, &FindingSummary::first_seen_seconds);
  for (const auto& [id, group] : gaps_) summary.gaps.push_back(group.summary);
  std::ranges::stable_sort(summary.gaps, std::greater<>(), &GapSummary::hits);
  folder_.write(summary);
}

// With what `conform-diff case.json` needs to replay it.
std::string Ledger::case_text(Case program) const {
  program.target = target_.name;
  program.faults = target_.faults;
  program.dialect = target_.dialect;
  return print_case(program);
}

Ledger::Bulk Ledger::bulk_of(const Case& program) const {
  std::int64_t largest = 0;
  for (const Input& input : program.inputs) largest = std::max(largest, input.value.numel());
  const Reference traced = evaluate(program, target_.dialect, {.trace = true});
  for (const Step& step : traced.trace.steps) {
    for (const Product& product : step.products) largest = std::max(largest, product.info.layout.numel());
  }
  return {largest > kReadableElements ? largest : 0, statement_count(program), program.inputs.size()};
}

}  // namespace conform
