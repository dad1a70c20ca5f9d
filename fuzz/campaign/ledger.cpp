#include "fuzz/campaign/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "engine/program/case_file.h"
#include "fuzz/campaign/shortfalls.h"
#include "oracle/verdict/shortfalls.h"
#include "oracle/signature.h"
#include "reports/exhibit.h"
#include "reports/terminal.h"

namespace conform {
namespace {

constexpr std::size_t kMostErrors = 20;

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

Ledger::Ledger(const Opening& opening, const CampaignHooks& hooks, TargetInfo target, const Folder& folder,
               Clock::time_point start)
    : options_(opening.options),
      hooks_(hooks),
      target_(std::move(target)),
      start_(start),
      folder_(folder),
      summary_(opening.summary),
      next_lead_(std::uint64_t{std::random_device()()} << 32) {
  for (const GapSummary& gap : std::exchange(summary_.gaps, {}))
    gaps_[gap.id] = {.summary = gap, .closed = true};
  for (const Finding& finding : opening.findings) {
    const FindingSummary& listed = finding.summary;
    folder_.write("findings/" + listed.id, files_of(finding));
    hits_[listed.id] = {listed.hits, listed.first_seen_seconds};
    inherited_[listed.id] = finding;
  }
  save_summary();
}

void Ledger::count(const Case& program, const Judgement& judgement) {
  const std::scoped_lock lock(mutex_);
  count_locked(program, judgement);
}

void Ledger::count_generated(std::int64_t number, const Case& program, const Judgement& judgement,
                             const Exercise& exercise) {
  const std::scoped_lock lock(mutex_);
  Checkpoint& checkpoint = summary_.checkpoint;
  ++checkpoint.generated;
  ++generated_;
  if (judgement.compared() && (options_.eager_only || judgement.gap == Gap::None)) ++generated_compared_;
  checkpoint.next_program = std::max(checkpoint.next_program, number + 1);
  add_exercise(summary_.exercised, exercise);
  count_locked(program, judgement);
}

void Ledger::count_locked(const Case& program, const Judgement& judgement) {
  const std::string verdict(to_string(judgement.verdict));
  const bool failed = judgement.verdict == Verdict::Error;
  ++summary_.verdicts[verdict];
  if (!failed && judgement.execution.eager.end != Observation::End::NotRun) ++summary_.programs;
  if (judgement.gap != Gap::None) ++summary_.reference_gaps;
  if (judgement.reference.status == Reference::Status::Illegal) ++summary_.illegal_verdicts[verdict];
  if (judgement.rule.empty()) return;

  Counts& rules = summary_.rules[verdict];
  const std::size_t before = rules.size();
  count_rule(rules, failed ? error_gist(judgement.rule) : judgement.rule, 1);
  if (!failed || rules.size() == before || rules.size() > kMostErrors) return;
  const std::string file = fmt::format("errors/{}.json", rules.size());
  folder_.write(file, pinned_text(program, target_));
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

void Ledger::add_shortfall(const std::string& why) {
  const std::scoped_lock lock(mutex_);
  summary_.shortfalls.push_back(why);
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
  return found != findings_.end() && !found->second.finding.summary.known && hope < found->second.bulk;
}

bool Ledger::asks_for(const std::string& id, const Symptom& symptom) {
  constexpr int kMostRequests = 4;
  const std::scoped_lock lock(mutex_);
  const auto found = findings_.find(id);
  if (found == findings_.end() || found->second.finding.summary.known || !symptom.is_wrong_result())
    return false;
  Entry& entry = found->second;
  const bool plainer = entry.bulk.only_aliasing ||
                       (entry.bulk.has_setup && entry.finding.summary.cause.is_its_model()) ||
                       (entry.bulk.in_input && entry.bulk.statements > 1 && symptom.kind != Kind::Mutation);
  return plainer && entry.requests++ < kMostRequests;
}

bool Ledger::is_known(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = findings_.find(id);
  return found != findings_.end() && found->second.finding.summary.known;
}

bool Ledger::has(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return findings_.contains(id);
}

bool Ledger::has_new_finding() const {
  const std::scoped_lock lock(mutex_);
  return progress().new_findings > 0;
}

int Ledger::finding_count() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(findings_.size());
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
  return found == findings_.end() || (!found->second.finding.summary.known && bulk < found->second.bulk);
}

void Ledger::file(const Cause& cause, const Reduction& reduction, bool known, Target* target) {
  const Case& program = reduction.program;
  const std::string& id = cause.id;
  std::vector<StageResult> stages;
  if (target != nullptr)
    stages = judge_stages(program, *target, {.strides = options_.strides}, &reduction.judgement);

  const std::scoped_lock lock(mutex_);
  if (const auto old = inherited_.find(id); old != inherited_.end() && !old->second.summary.known &&
                                            old->second.has_cause() &&
                                            !same_cause(old->second.summary.cause, cause))
    save_lead_locked(old->second.program)->keep();  // Its folder is about to be another cause's.

  const auto earlier = findings_.find(id);
  const bool first = earlier == findings_.end();
  Entry entry =
      first ? Entry{{.summary = {.id = id, .known = known, .found_seconds = seconds()}}} : earlier->second;
  Finding& finding = entry.finding;
  if (first && known) finding.summary.issue = record_for(program, target_).value_or(Known()).issue;
  if (!first && op_names(finding.program) != op_names(program)) save_variant(id, finding.program);
  finding = {finding.summary, program, reduction.judgement, std::move(stages), target_, summary_.sources[0]};
  finding.set_cause(cause);
  present(finding.summary, program, finding.judgement, target_);
  update_hits(finding.summary);
  entry.bulk = bulk_of(reduction);
  entry.variants.insert(op_names(program));

  // Only what is on disk is listed.
  folder_.write("findings/" + id, files_of(finding));
  const Finding& filed = (findings_[id] = std::move(entry)).finding;
  save_summary();
  if (first) announce(filed);
}

void Ledger::announce(const Finding& finding) {
  const FindingSummary& summary = finding.summary;
  if (!summary.known) parents_.push_back(finding.program);
  if (!hooks_.finding) return;
  hooks_.finding({summary.id, folder_.root() / "findings" / summary.id,
                  summary.known ? Status::Known : Status::New, finding.program, finding.judgement});
}

void Ledger::update(const Cause& cause) {
  const std::scoped_lock lock(mutex_);
  const auto found = findings_.find(cause.id);
  if (found == findings_.end()) return;
  found->second.finding.set_cause(cause);
  found->second.changed = true;
}

void Ledger::file_fixed(FixedSummary fixed) {
  warn(fmt::format("{}: fixed: it is recorded as diverging on {}, and now agrees", fixed.path, target_.name));
  const std::scoped_lock lock(mutex_);
  std::erase_if(summary_.fixed, [&](const FixedSummary& listed) { return listed.path == fixed.path; });
  summary_.fixed.push_back(std::move(fixed));
}

std::vector<Finding> Ledger::inherited() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Finding> findings;
  for (const auto& entry : inherited_) findings.push_back(entry.second);
  return findings;
}

void Ledger::adopt(const std::string& id, const Cause& cause) {
  const std::scoped_lock lock(mutex_);
  Finding finding = inherited_.at(id);
  finding.summary.id = cause.id;
  finding.summary.cause = cause;
  if (cause.id != id) {
    hits_[cause.id] = {finding.summary.hits, finding.summary.first_seen_seconds};
    folder_.write("findings/" + cause.id, files_of(finding));
  }
  inherited_.erase(id);
  const Bulk bulk = conform::bulk_of(finding.program, finding.judgement, target_.dialect);
  std::set<std::string> variants = {op_names(finding.program)};
  std::error_code none;
  for (const auto& file : std::filesystem::directory_iterator(folder_.root() / "variants" / cause.id, none))
    variants.insert(file.path().stem().string());
  announce(
      (findings_[cause.id] = {.finding = std::move(finding), .bulk = bulk, .variants = std::move(variants)})
          .finding);
}

void Ledger::forget(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  inherited_.erase(id);
}

void Ledger::retire_as_fixed(const std::string& id) {
  forget(id);
  const std::scoped_lock lock(mutex_);
  if (findings_.contains(id)) return;
  hits_.erase(id);
  if (std::ranges::count(summary_.fixed, id, &FixedSummary::id) == 0) {
    summary_.fixed.push_back({.id = id, .path = (folder_.root() / "retired" / id / "case.json").string()});
    if (hooks_.warning)
      hooks_.warning(fmt::format("{}: fixed: its case no longer diverges on {}", id, target_.name));
  }
  retire(id);
}

void Ledger::retire(const std::string& id) {
  add_word(summary_.retired[target_.name], id);
  save_summary();
  folder_.retire(id);
}

void Ledger::note_takeover() {
  const std::scoped_lock lock(mutex_);
  summary_.checkpoint.took_over = true;
}

void Ledger::supersede(const std::string& id, const std::string& heir) {
  const std::scoped_lock lock(mutex_);
  const bool was_inherited = inherited_.erase(id) > 0;
  const auto found = findings_.find(id);
  const bool is_filed = found != findings_.end();
  if (id == heir || (is_filed ? was_inherited || found->second.finding.has_cause() : !was_inherited)) return;
  if (is_filed) findings_.erase(found);
  hits_[heir].count += hits_[id].count;
  hits_.erase(id);
  retire(id);
}

std::shared_ptr<SavedLead> Ledger::save_lead(const Case& program) {
  const std::scoped_lock lock(mutex_);
  return save_lead_locked(program);
}

std::shared_ptr<SavedLead> Ledger::save_lead_locked(const Case& program) {
  const std::string file = fmt::format("pending/{:016x}.json", next_lead_++);
  folder_.write(file, pinned_text(program, target_));
  return std::make_shared<SavedLead>(folder_.root() / file);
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
  folder_.write(fmt::format("variants/{}/{}.json", id, op_names(program)), pinned_text(program, target_));
}

void Ledger::hit(const std::string& id, double seconds) {
  const std::scoped_lock lock(mutex_);
  Hits& hits = hits_[id];
  ++hits.count;
  hits.first_seconds = std::min(hits.first_seconds, seconds);
  if (const auto found = findings_.find(id); found != findings_.end()) found->second.changed = true;
}

void Ledger::leave_unreduced(const std::string& symptom_class, const Case& program, bool waits) {
  const std::scoped_lock lock(mutex_);
  ++summary_.unreduced;
  if (waits) ++summary_.checkpoint.waiting;
  const auto [kept, first] = unreduced_.try_emplace(symptom_class);
  if (!first && kept->second <= statement_count(program)) return;
  kept->second = statement_count(program);
  folder_.write(fmt::format("unreduced/{}.json", symptom_class), pinned_text(program, target_));
}

void Ledger::file_gap(const std::string& id, const Case& program, const Judgement& judgement) {
  const std::scoped_lock lock(mutex_);
  GapGroup& group = gaps_[id];
  if (group.summary.hits++ == 0) {
    group.summary.id = id;
    group.summary.description = judgement.reference_gap;
    group.first_case = pinned_text(program, target_);
    group.report = fmt::format("# The engine and the eager mode of {} disagree\n\n", target_.version);
  }
  if (group.closed || group.shown.size() >= kMostVariants) return;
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
  const CampaignProgress now = progress();
  if (hooks_.progress) hooks_.progress(now);
  return now;
}

CampaignProgress Ledger::progress() const {
  CampaignProgress progress{.seconds = seconds(),
                            .programs = summary_.programs,
                            .reference_gaps = summary_.reference_gaps,
                            .fixed = static_cast<int>(summary_.fixed.size()),
                            .shortfalls = summary_.shortfalls};
  for (std::size_t i = 0; i < progress.verdicts.size(); ++i) {
    const auto count = summary_.verdicts.find(std::string(to_string(static_cast<Verdict>(i))));
    if (count != summary_.verdicts.end()) progress.verdicts[i] = count->second;
  }
  const auto count = [&](const Finding& finding) {
    ++progress.findings;
    progress.new_findings += finding.summary.known ? 0 : 1;
  };
  for (const auto& entry : findings_) count(entry.second.finding);
  for (const auto& [id, finding] : inherited_) {
    if (!findings_.contains(id)) count(finding);
  }
  return progress;
}

void Ledger::write_summary(bool with_reports) {
  const std::scoped_lock lock(mutex_);
  save_summary(with_reports);
}

void Ledger::close(bool finished) {
  const std::scoped_lock lock(mutex_);
  summary_.checkpoint.finished = finished;
  summary_.shortfalls = shortfalls_of(summary_, progress().new_findings > 0);
  // A large corpus must not make up for the generated programs. A few say nothing.
  constexpr int kFewestGenerated = 20;
  if (const auto why = compared_too_few(generated_compared_, generated_, "generated program");
      why && summary_.shortfalls.empty() && generated_ >= kFewestGenerated)
    summary_.shortfalls.push_back(*why);
  save_summary();
}

void Ledger::update_hits(FindingSummary& finding) const {
  const auto hits = hits_.find(finding.id);
  const Hits counted = hits == hits_.end() ? Hits() : hits->second;
  finding.hits = std::max<std::int64_t>(counted.count, 1);  // Its own case, if nothing else.
  finding.first_seen_seconds = std::min(finding.found_seconds, counted.first_seconds);
}

void Ledger::save_summary(bool with_reports) {
  CampaignSummary summary = summary_;
  summary.seconds = summary.sources[0].seconds = seconds();
  summary.sources[0].programs = summary.programs;
  for (auto& entry : findings_) {
    update_hits(entry.second.finding.summary);
    summary.findings.push_back(entry.second.finding.summary);
  }
  for (const auto& [id, finding] : inherited_) {
    if (!findings_.contains(id)) update_hits(summary.findings.emplace_back(finding.summary));
  }
  std::ranges::stable_sort(summary.findings, {}, &FindingSummary::first_seen_seconds);
  for (const auto& [id, group] : gaps_) summary.gaps.push_back(group.summary);
  std::ranges::stable_sort(summary.gaps, std::greater<>(), &GapSummary::hits);
  if (!with_reports) return folder_.write("summary.json", summary_json(summary));

  folder_.write(summary);
  for (auto& [id, entry] : findings_) {
    if (std::exchange(entry.changed, false) && entry.finding.verbatim.empty())
      folder_.write("findings/" + id + "/report.md", report_of(entry.finding));
  }
}

Bulk Ledger::bulk_of(const Reduction& reduction) const {
  return conform::bulk_of(reduction.program, reduction.judgement, target_.dialect);
}

}  // namespace conform
