#include "fuzz/campaign/corpus_replay.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/eager/uses.h"
#include "engine/program/case_file.h"
#include "oracle/findings/corpus.h"
#include "oracle/verdict/status.h"

namespace conform {
namespace {

// A race need not show every time.
constexpr int kTriesOfOldFinding = 5;

bool would_fail_a_pack(const Known& record) {
  return std::ranges::any_of(record.kinds, [](const std::string& kind) {
    return kind == to_string(Kind::Legality) || kind == to_string(Kind::Crash) ||
           kind == to_string(Kind::Timeout);
  });
}

}  // namespace

// Judges cases with packs and fast paths. Such a judgement is kept only if it confirms the case's record, or
// if the case is recorded only for other targets, which makes it no different from a generated program here.
std::vector<std::optional<Judgement>> CorpusReplay::judge_quickly(const std::vector<StoredCase>& cases,
                                                                  Job& job) const {
  const TargetInfo& target = job.target().info();
  std::vector<std::optional<Judgement>> judgements(cases.size());
  if (!shared_.options.uses(FeatureSwitch::FastPaths) || shared_.options.eager_only) return judgements;
  for (const bool alone : {true, false}) {
    std::vector<Trial> trials;
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const Case& program = cases[i].program;
      const std::optional<Known> record = record_for(program, target);
      if (program.known.empty() || (record && !record->diverges()) ||
          (record && would_fail_a_pack(*record)) != alone)
        continue;
      trials.push_back({program, evaluate(program, target.dialect)});
      places.push_back(i);
    }
    PackOptions packing{.judge = job.judging(),
                        .size = alone || !shared_.options.uses(FeatureSwitch::Packing) ? 1 : target.pack,
                        .stop = [&] { return shared_.limit.is_up(); }};
    packing.judge.run.fast_paths = true;
    PackResult result = judge_packed(trials, job.target(), packing);
    for (std::size_t i = 0; i < trials.size(); ++i) {
      const Case& program = trials[i].program;
      std::optional<Judgement>& judgement = result.judgements[i];
      if (judgement && (record_for(program, target) ? status_of(program, *judgement, target) == Status::Known
                                                    : judgement->compared()))
        judgements[places[i]] = std::move(judgement);
    }
  }
  return judgements;
}

void CorpusReplay::replay(std::span<const std::filesystem::path> paths, Job& job) {
  const TargetInfo& target = job.target().info();
  const auto metered = job.target().meter().during(Activity::Corpus);
  std::vector<StoredCase> cases;
  for (const std::filesystem::path& path : paths) {
    try {
      Case program = for_target(read_case(path), target);
      if (outside_scope(program, target.dialect, target.scope)) {
        ++outside_scope_;
        keep_known(path, std::move(program), job);
      } else {
        cases.push_back({.path = path, .program = std::move(program)});
      }
    } catch (const CaseError& error) {
      note_shortfall(error.what());
    }
  }
  const std::vector<std::optional<Judgement>> quick = judge_quickly(cases, job);
  for (std::size_t i = 0; i < cases.size() && !shared_.limit.is_up(); ++i) {
    try {
      take(cases[i],
           quick[i].has_value() ? quick[i].value() : judge(cases[i].program, job.target(), job.judging()),
           job);
    } catch (const CaseError& error) {
      note_shortfall(error.what());
    }
  }
}

// Files the cause of a case outside the campaign's scope as known, if the case still diverges as recorded.
// Programs within the scope can show the same bug through other ops or dtypes.
void CorpusReplay::keep_known(const std::filesystem::path& path, Case program, Job& job) {
  Target& target = job.target();
  const CampaignOptions& options = shared_.options;
  if (options.ignore_known || options.eager_only || shared_.limit.is_up()) return;
  std::optional<Cause> cause = cause_with_shared_forms(path, program, target.info());
  if (!cause) return;
  Reference reference = evaluate(program, target.info().dialect);
  if (reference.status == Reference::Status::Undefined || reference.status == Reference::Status::TooLarge)
    return;
  Execution execution =
      target.run(program, reference, {.fast_paths = options.uses(FeatureSwitch::FastPaths)});
  Judgement judgement = judge_execution(program, std::move(reference), std::move(execution), target.info());
  if (status_of(program, judgement, target.info()) != Status::Known) return;
  truncate_to_judged_call(program, judgement);
  file_known(std::move(*cause), program, judgement, target.info());
}

void CorpusReplay::note_shortfall(const std::string& shortfall) {
  state_.with([&](CampaignSummary& summary, FindingStore&) { summary.shortfalls.push_back(shortfall); });
}

void CorpusReplay::take(const StoredCase& stored, const Judgement& judgement, Job& job) {
  if (judgement.execution.failure == kAbandoned) return;
  if (judgement.compared()) compared_ = true;
  if (!resumed_state_.resumed) job.count(stored.program, judgement);
  if (const auto lost = no_longer_compared(stored.program, judgement, job.target().info());
      lost && !shared_.options.ignore_known)
    note_shortfall(stored.path.string() + ": " + *lost);
  admit(stored.path, stored.program, judgement, job);
}

void CorpusReplay::admit(const std::filesystem::path& path, Case program, Judgement judgement, Job& job) {
  const TargetInfo& target = job.target().info();
  const bool recorded =
      !shared_.options.ignore_known && !shared_.options.eager_only && program.known.contains(target.name);
  const std::optional<Cause> cause = recorded ? cause_with_shared_forms(path, program, target) : std::nullopt;
  if (cause && judgement.verdict == Verdict::Inherited) {
    // The baseline has the bug too, but its cause still counts as known, because it may show in programs that
    // the baseline gets right.
    truncate_to_judged_call(program, judgement);
    const Judgement own = judge_execution(program, judgement.reference, judgement.execution, target);
    if (status_of(program, own, target) == Status::Known) return file_known(*cause, program, own, target);
  }
  if (program.race && cause && judgement.verdict == Verdict::Agree) {
    const Known record = record_for(program, target).value_or(Known());
    if (record.diverges()) return state_.add_unseen_race(*cause, record.issue, about_note(program));
  }
  const std::optional<Status> status = recorded ? status_of(program, judgement, target) : std::nullopt;
  const bool has_been_fixed = status.value_or(Status::New) == Status::Fixed;
  if (has_been_fixed && program.faults == target.faults) {
    note_fixed(
        {cause ? cause->id : id_of_file(path), path.string(), program.known[target.name].issue, target.name},
        fmt::format("{}: fixed: it is recorded as diverging on {}, and now agrees", path.string(),
                    target.name));
  }
  if (!status || has_been_fixed) {
    // The notes of a case that is recorded only for other targets describe a bug of theirs.
    if (!program.known.empty() && !program.known.contains(target.name)) program.notes.clear();
    program.known.clear();
    return job.admit(program, judgement);
  }
  truncate_to_judged_call(program, judgement);
  Divergence divergence{program, judgement};
  if (status == Status::New) {
    // A fixed bug came back, or a known one got worse. Matching it to a known cause would hide that.
    const std::string id = kWorsenedPrefix + id_of_file(path);
    if (!shared_.triage.file_without_cause(id, {program, judgement, divergence.open[0]}, state_.seconds(),
                                           job.target()))
      throw CaseError(
          path.string() +
          ": it diverges in a way that its record doesn't list, and the run to confirm that failed");
    return state_.with([&](CampaignSummary&, FindingStore&) { from_corpus_.insert(id); });
  }
  if (cause) return file_known(*cause, program, judgement, target);

  // The record has no cause, so the case is diagnosed. It may show several causes.
  while (!divergence.open.empty()) {
    DiagnosisOptions options = shared_.triage.diagnosis_options();
    options.known = state_.causes(true);
    options.keeps_error = true;
    file_known(
        cause_in_corpus(path, diagnose({program, judgement, divergence.open[0]}, job.target(), options)),
        program, judgement, target);
    close_difference(divergence, divergence.open[0], target.dialect);
  }
}

void CorpusReplay::file_known(Cause cause, const Case& program, const Judgement& judgement,
                              const TargetInfo& target) {
  const std::string id = state_.file({.cause = std::move(cause),
                                      .known = true,
                                      .issue = record_for(program, target).value_or(Known()).issue,
                                      .hits = resumed_state_.resumed ? 0 : 1,
                                      .first_seen_seconds = state_.seconds(),
                                      .program = program,
                                      .judgement = judgement,
                                      .target = target});
  state_.with([&](CampaignSummary&, FindingStore&) { from_corpus_.insert(id); });
}

void CorpusReplay::note_fixed(FixedSummary fixed, const std::string& why) {
  state_.warn(why);
  state_.with([&](CampaignSummary& summary, FindingStore&) {
    std::erase_if(summary.fixed, [&](const FixedSummary& listed) { return listed.path == fixed.path; });
    summary.fixed.push_back(std::move(fixed));
  });
}

// A finding counts as fixed only on the device that it was found on.
bool CorpusReplay::is_fixed(const Finding& finding, Job& job) const {
  if (resumed_state_.summary.checkpoint.has_rechecked_findings || shared_.options.eager_only ||
      (!finding.target.device.empty() && finding.target.device != job.target().info().device))
    return false;
  const JudgeOptions judging{.strides = finding.judgement.has(Kind::Stride)};
  const Case program = for_target(finding.program, job.target().info());
  for (int attempt = 0; attempt < kTriesOfOldFinding; ++attempt) {
    if (shared_.limit.is_up() || !judge(program, job.target(), judging).is_clean()) return false;
  }
  return true;
}

std::vector<Recheck> CorpusReplay::recheck_earlier_findings(Job& job) {
  const auto metered = job.target().meter().during(Activity::Corpus);
  const std::string& target = job.target().info().name;
  std::vector<Recheck> rechecks;
  for (const Finding& finding :
       state_.with([](CampaignSummary&, const FindingStore& findings) { return findings.all(); })) {
    const std::string& id = finding.id;
    if (from_corpus_.contains(id)) continue;
    const bool fixed = !finding.known && is_fixed(finding, job);
    if (fixed) {
      note_fixed({id, (shared_.folder.root() / "retired" / id / "case.json").string(), "", target},
                 fmt::format("{}: fixed: its case no longer diverges on {}", id, target));
    }
    // A known finding that the replay didn't produce is no longer in the corpus.
    if (fixed || finding.known)
      state_.with([&](CampaignSummary&, FindingStore& findings) { findings.erase(id); });
    if (!fixed && !finding.known && !finding.has_cause())
      rechecks.push_back({finding.program, {.finding = id}});
    state_.announce(id);
  }
  for (const StoredCase& stored : resumed_state_.pending)
    rechecks.push_back({stored.program, {.pending = stored.path}});
  for (const StoredCase& stored : resumed_state_.carried_pending) {
    const std::filesystem::path file = "pending" / stored.path.filename();
    shared_.folder.write(file, print_case(stored.program));
    rechecks.push_back({stored.program, {.pending = shared_.folder.root() / file}});
  }
  for (const StoredCase& stored : resumed_state_.carried_samples) rechecks.push_back({stored.program});
  if (!shared_.limit.is_up())
    state_.with(
        [](CampaignSummary& summary, FindingStore&) { summary.checkpoint.has_rechecked_findings = true; });
  return rechecks;
}

std::int64_t CorpusReplay::still_waiting() const {
  Words files;
  for (const auto* cases : {&resumed_state_.pending, &resumed_state_.carried_pending}) {
    for (const StoredCase& stored : *cases) files.insert(stored.path.filename());
  }
  return std::ranges::count_if(files, [&](const std::string& file) {
    std::error_code gone;
    return std::filesystem::exists(shared_.folder.root() / "pending" / file, gone);
  });
}

}  // namespace conform
