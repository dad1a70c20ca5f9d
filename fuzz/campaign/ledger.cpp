#include "fuzz/campaign/ledger.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/case_file.h"
#include "oracle/signature.h"
#include "reports/cause_report.h"
#include "reports/repro.h"
#include "reports/terminal.h"

namespace conform {
namespace {

constexpr std::size_t kMostVariants = 8;
constexpr std::size_t kMostErrors = 20;
constexpr std::size_t kMostReductions = 1000;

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

void Ledger::count_compiles(int compiles) {
  const std::scoped_lock lock(mutex_);
  summary_.compiles += compiles;
}

void Ledger::count_reduction(const ReductionSummary& reduction) {
  const std::scoped_lock lock(mutex_);
  if (summary_.reductions.size() < kMostReductions) summary_.reductions.push_back(reduction);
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

bool Ledger::wants(const std::string& id, const Reduction& cut) const {
  Bulk hope = bulk_of(cut);
  hope.elements = 0;
  const std::scoped_lock lock(mutex_);
  const auto found = findings_.find(id);
  return found != findings_.end() && !found->second.summary.known && hope < found->second.bulk;
}

bool Ledger::asks_for(const std::string& id, const Symptom& symptom) {
  constexpr int kMostRequests = 4;
  const std::scoped_lock lock(mutex_);
  const auto found = findings_.find(id);
  if (found == findings_.end() || found->second.summary.known || !symptom.is_wrong_result()) return false;
  Finding& finding = found->second;
  const bool plainer =
      finding.bulk.only_aliasing || (finding.bulk.has_setup && finding.cause.is_its_model()) ||
      (finding.bulk.in_input && finding.bulk.statements > 1 && symptom.kind != Kind::Mutation);
  return plainer && finding.requests++ < kMostRequests;
}

bool Ledger::has(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return findings_.contains(id);
}

bool Ledger::has_new_finding() const {
  const std::scoped_lock lock(mutex_);
  return progress_.new_findings > 0;
}

int Ledger::finding_count() const {
  const std::scoped_lock lock(mutex_);
  return progress_.findings;
}

std::int64_t Ledger::hits(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = hits_.find(id);
  return found == hits_.end() ? 0 : found->second.count;
}

bool Ledger::prefers(const std::string& id, const Reduction& minimal) const {
  const Bulk bulk = bulk_of(minimal);
  const std::scoped_lock lock(mutex_);
  const auto found = findings_.find(id);
  return found == findings_.end() || (!found->second.summary.known && bulk < found->second.bulk);
}

void Ledger::file(const Cause& cause, const Reduction& reduction, bool known, Target* target) {
  const Case& program = reduction.program;
  const Judgement& judgement = reduction.judgement;
  const std::string& id = cause.id;
  std::vector<StageResult> stages;
  if (target != nullptr) stages = judge_stages(program, *target, {.strides = options_.strides});

  const std::scoped_lock lock(mutex_);
  const auto [entry, first] = findings_.try_emplace(id);
  Finding& finding = entry->second;
  if (first) finding.summary = {.id = id, .known = known, .found_seconds = seconds()};
  if (first && known) finding.summary.issue = program.known.at(target_.name).issue;
  finding.summary.kinds = kind_names(judgement);
  finding.summary.has_repro = has_repro(target_);
  finding.summary.description = describe(program, judgement);
  if (!first && op_names(finding.program) != op_names(program)) save_variant(id, finding.program);
  finding.cause = cause;
  finding.program = program;
  finding.judgement = judgement;
  finding.stages = std::move(stages);
  finding.bulk = bulk_of(reduction);
  finding.variants.insert(op_names(program));

  Folder::Files files = {{"case.json", case_text(program)}, {"report.md", report_of(finding)}};
  if (has_repro(target_)) files["repro.py"] = repro_script(program, target_, judgement);
  const std::filesystem::path path = folder_.write("findings/" + id, files);
  if (first) {
    ++progress_.findings;
    progress_.new_findings += known ? 0 : 1;
    if (!known) parents_.push_back(program);
  }
  save_summary();
  if (first && hooks_.finding)
    hooks_.finding({id, path, known ? Status::Known : Status::New, program, judgement});
}

void Ledger::update(const Cause& cause) {
  const std::scoped_lock lock(mutex_);
  const auto found = findings_.find(cause.id);
  if (found == findings_.end()) return;
  found->second.cause = cause;
  found->second.changed = true;
}

void Ledger::file_fixed(FixedSummary fixed) {
  warn(fmt::format("{}: fixed: it is recorded as diverging on {}, and now agrees", fixed.path, target_.name));
  const std::scoped_lock lock(mutex_);
  ++progress_.fixed;
  summary_.fixed.push_back(std::move(fixed));
}

void Ledger::add_parent(const Case& program) {
  const std::scoped_lock lock(mutex_);
  parents_.push_back(program);
}

std::vector<Case> Ledger::parents(std::size_t from) const {
  const std::scoped_lock lock(mutex_);
  return {parents_.begin() + static_cast<std::ptrdiff_t>(from), parents_.end()};
}

void Ledger::add_variant(const std::string& id, const Case& program) {
  const std::string ops = op_names(program);
  const std::scoped_lock lock(mutex_);
  const auto found = findings_.find(id);
  if (found == findings_.end()) return;
  std::set<std::string>& variants = found->second.variants;
  if (variants.size() <= kMostVariants && variants.insert(ops).second) save_variant(id, program);
}

void Ledger::save_variant(const std::string& id, const Case& program) const {
  folder_.write(fmt::format("variants/{}/{}.json", id, op_names(program)), case_text(program));
}

void Ledger::hit(const std::string& id, double seconds) {
  const std::scoped_lock lock(mutex_);
  Hits& hits = hits_[id];
  hits.first_seconds = hits.count++ == 0 ? seconds : std::min(hits.first_seconds, seconds);
  if (const auto found = findings_.find(id); found != findings_.end()) found->second.changed = true;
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

std::string Ledger::report_of(const Finding& finding) const {
  const Cause& cause = finding.cause;
  const auto hits = hits_.find(cause.id);
  const std::string analysis =
      cause.showings.empty() ? "" : cause_report(cause, hits == hits_.end() ? 1 : hits->second.count);
  return bug_report(finding.program, target_, finding.judgement, finding.stages, analysis);
}

void Ledger::save_summary() {
  CampaignSummary summary = summary_;
  summary.seconds = seconds();
  for (auto& [id, finding] : findings_) {
    if (std::exchange(finding.changed, false))
      folder_.write("findings/" + id + "/report.md", report_of(finding));
    FindingSummary& listed = summary.findings.emplace_back(finding.summary);
    const auto hits = hits_.find(id);
    listed.hits = hits == hits_.end() ? 0 : hits->second.count;
    listed.first_seen_seconds = hits == hits_.end() ? listed.found_seconds : hits->second.first_seconds;
    listed.cause = finding.cause;
  }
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

Ledger::Bulk Ledger::bulk_of(const Reduction& reduction) const {
  const Case& program = reduction.program;
  const std::vector<Kind>& kinds = reduction.judgement.kinds;
  std::int64_t largest = 0;
  for (const Input& input : program.inputs) largest = std::max(largest, input.value.numel());
  const Reference traced = evaluate(program, target_.dialect, {.trace = true});
  for (const Step& step : traced.trace.steps) {
    for (const Product& product : step.products) largest = std::max(largest, product.info.layout.numel());
  }
  return {.only_aliasing = kinds[0] >= Kind::Alias,
          .elements = largest > kReadableElements ? largest : 0,
          .statements = statement_count(program),
          .has_setup = !program.setup.empty(),
          .in_input = std::ranges::count(kinds, Kind::Mutation) > 0,
          .inputs = program.inputs.size()};
}

}  // namespace conform
