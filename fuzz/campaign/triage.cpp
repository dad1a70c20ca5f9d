#include "fuzz/campaign/triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "oracle/findings/corpus.h"
#include "reports/repro.h"

namespace conform {
namespace {

// Once the campaign has failed anyway, one reduction may take at most 1/6 of its time.
constexpr int kReductionTimeDivisor = 6;

// A report's table of backends needs an Inductor run, whose first compile can't be interrupted. The table is
// left out if less time than this remains.
constexpr std::chrono::seconds kTimeForStages{30};

constexpr std::size_t kBacklogOfJob = 16;

// The engine asks the framework about unmodelled ops, and each job has to use its own connection to it.
void adopt(Case& program, const Target& target) {
  if (program.framework) program.framework = target.info().framework;
}

}  // namespace

Triage::Triage(const CampaignOptions& options, CampaignState& state, const Folder& folder, Steering& steering,
               TimeLimit limit)
    : options_(options),
      state_(state),
      folder_(folder),
      steering_(steering),
      limit_(limit),
      queue_(kBacklogOfJob * options.jobs) {}

void Triage::admit(Case program, Judgement judgement, Provenance provenance, const TargetInfo& target) {
  program.strides |= options_.strides;
  if (provenance.pending.empty()) {
    std::random_device random;
    const std::string file = fmt::format("pending/{:08x}{:08x}.json", random(), random());
    folder_.write(file, pinned_text(program, target));
    provenance.pending = folder_.root() / file;
  }
  TriageQueue::Work work;
  work.entries.push_back(
      {{std::move(program), std::move(judgement)}, std::move(provenance), state_.seconds()});
  queue_.put_back(std::move(work));
}

void Triage::work(Target& target) {
  for (TriageQueue::Work work = queue_.take(limit_); !work.entries.empty(); work = queue_.take(limit_)) {
    const auto metered = target.meter().during(Activity::Match);
    const double start = state_.seconds();
    for (Entry& entry : work.entries) adopt(entry.divergence.program, target);
    if (!work.subject) match(work.entries, target, limit_);
    if (work.subject && !process(work.entries.front(), target)) work.entries.clear();
    queue_.put_back(std::move(work));
    const double spent = options_.reduce ? (state_.seconds() - start) / options_.jobs : 0;
    state_.with([&](CampaignSummary& summary, FindingStore&) { summary.reduction_seconds += spent; });
    state_.count_costs(target);
  }
}

// Returns whether the entry goes back into the queue.
bool Triage::process(Entry& entry, Target& target) {
  if (options_.reduce && (examine(entry, target) || limit_.is_up())) return true;
  release(entry, (!options_.reduce || !state_.has_failed()) && file_unreduced(entry, target), target.info());
  return false;
}

// A campaign that saw a divergence and had no time to examine it must not look clean. So if nothing else has
// failed it, a remaining divergence is filed unreduced.
void Triage::finish(Target& target, TimeLimit limit) {
  Entries entries = queue_.take_all();
  for (Entry& entry : entries) adopt(entry.divergence.program, target);
  match(entries, target, state_.has_failed() ? limit_ : limit);
  entries.sort([](const Entry& a, const Entry& b) {
    return is_more_harmful(first_symptom(a.divergence), first_symptom(b.divergence));
  });
  for (Entry& entry : entries)
    release(entry, !state_.has_failed() && file_unreduced(entry, target), target.info());
  state_.count_costs(target);
}

void Triage::postpone(const TargetInfo& target) {
  for (const Entry& entry : queue_.take_all()) release(entry, false, target);
}

DiagnosisOptions Triage::diagnosis_options() const {
  DiagnosisOptions options{.judge = judging_,
                           .limit = limit_,
                           .known = state_.causes(),
                           .fast = options_.uses(FeatureSwitch::CheapReduction),
                           .simulate = options_.uses(FeatureSwitch::SimulatedBugs),
                           .blame = options_.uses(FeatureSwitch::Blame),
                           .generalize = options_.uses(FeatureSwitch::Generalizing)};
  if (options_.time && state_.has_failed())
    options.reduction_ends =
        Clock::now() + std::chrono::ceil<std::chrono::milliseconds>(*options_.time / kReductionTimeDivisor);
  return options;
}

void Triage::match(Entries& entries, Target& target, TimeLimit limit) {
  std::vector<Divergence*> divergences;
  for (Entry& entry : entries) divergences.push_back(&entry.divergence);
  attribute(
      divergences, state_.causes(), target,
      {.judge = {.run = {.fast_paths = options_.uses(FeatureSwitch::FastPaths)}, .strides = options_.strides},
       .size = options_.uses(FeatureSwitch::Packing) ? target.info().pack : 1,
       .stop = [&] { return limit.is_up(); }});
  const auto is_matched = [](const Entry& entry) { return entry.divergence.open.empty(); };
  for (const Entry& entry : entries) {
    if (is_matched(entry)) release(entry, !entry.divergence.has_unjudged_remainder, target.info());
  }
  entries.remove_if(is_matched);
}

// Diagnoses the first open difference. Returns false if the diagnosis was interrupted.
bool Triage::examine(Entry& entry, Target& target) {
  Divergence& divergence = entry.divergence;
  const Difference difference = divergence.open[0];
  DiagnosisOptions options = diagnosis_options();
  options.wants_case = [&](const std::string& id, const Reduction& reduced) {
    return state_.with([&](CampaignSummary&, const FindingStore& findings) {
      const Finding* held = findings.find(id);
      return held != nullptr && !held->known &&
             statement_count(reduced.program) < statement_count(held->program);
    });
  };
  if (difference.kind == Kind::Timeout && options_.time) {
    // Confirming a hang takes this long, and can't be interrupted.
    options.limit.deadline -=
        std::chrono::ceil<std::chrono::milliseconds>(options_.target.timeout * kConfirmationTimeoutFactor);
    if (options.limit.is_up()) return false;
  }

  Diagnosis diagnosis = diagnose({divergence.program, divergence.judgement, difference}, target, options);
  if (diagnosis.end == Diagnosis::End::Interrupted) return false;
  if (const auto& left = diagnosis.remaining_without_pass) {
    std::erase_if(divergence.open, [&](const Difference& open) {
      return std::ranges::count(*left, open.tensor, &Difference::tensor) == 0;
    });
  }
  if (diagnosis.end == Diagnosis::End::Unconfirmed) {
    state_.with([](CampaignSummary& summary, FindingStore&) { ++summary.unconfirmed; });
  } else {
    divergence.matched_causes.insert(
        file(std::move(diagnosis), statement_count(divergence.program), entry.seconds, target));
  }
  close_difference(divergence, difference, target.info().dialect);
  return true;
}

std::string Triage::file(Diagnosis diagnosis, int statements, double seconds, Target& target) {
  const auto metered = target.meter().during(Activity::Report);
  Reduction& reduction = diagnosis.reduction;
  const bool is_best = state_.with([&](CampaignSummary& summary, FindingStore& findings) {
    if (reduction.minimal) count_reduction(summary, {statements, reduction.runs, diagnosis.experiments});
    return std::ranges::none_of(findings.all(), [&](const Finding& held) {
      return same_cause(held.cause, diagnosis.cause) &&
             (held.known || !is_simpler(reduction.program, reduction.judgement, held));
    });
  });
  if (diagnosis.end == Diagnosis::End::Repeat) {
    state_.add_patterns(diagnosis.cause);
    return diagnosis.cause.id;
  }

  const bool has_time = !limit_.is_up() && limit_.deadline - Clock::now() > kTimeForStages;
  const bool prepares_report = is_best && has_time && reduction.difference.kind != Kind::Timeout;
  std::string id = state_.file(
      {.cause = std::move(diagnosis.cause),
       .first_seen_seconds = seconds,
       .program = reduction.program,
       .judgement = reduction.judgement,
       .stages = prepares_report ? judge_stages(reduction.program, reduction.judgement, target, judging_)
                                 : std::vector<StageResult>(),
       .target = target.info()});
  if (prepares_report && has_repro(target.info())) try_repro(id, reduction, target);
  return id;
}

// Warns if the repro script doesn't show the bug. The finding stays, because a fresh worker has confirmed its
// case.
void Triage::try_repro(const std::string& id, const Reduction& reduction, Target& target) {
  const std::optional<int> status =
      target.run_script(repro_script(reduction.program, target.info(), reduction.judgement));
  if (!status || *status == 1 || reduction.program.race) return;
  state_.warn_in_reports(fmt::format(
      "the repro.py of {} exits {} and so doesn't show its bug; replay its case.json instead", id, *status));
}

bool Triage::file_without_cause(const std::string& id, Reduction whole, double seconds, Target& target) {
  if (!confirm(whole, target, judging_)) {
    state_.with(
        [&](CampaignSummary& summary, FindingStore&) { summary.unconfirmed += whole.inconclusive ? 0 : 1; });
    return !whole.inconclusive;
  }
  Finding finding;
  finding.cause.id = id;
  finding.first_seen_seconds = seconds;
  finding.program = std::move(whole.program);
  finding.judgement = std::move(whole.judgement);
  finding.target = target.info();
  state_.file(std::move(finding));
  return true;
}

// Files the divergence as it is. Returns false if it could be neither confirmed nor ruled out, and so has to
// stay pending.
bool Triage::file_unreduced(Entry& entry, Target& target) {
  Divergence& divergence = entry.divergence;
  const Difference& difference = divergence.open[0];
  std::string id = kUnreducedPrefix + std::string(to_string(symptom_of(difference)));
  if (symptom_of(difference) == Symptom::Raises)
    id += "-" + id_of_file(difference.error.substr(0, 40) + ".json");
  const bool is_filed = state_.with(
      [&](CampaignSummary&, const FindingStore& findings) { return findings.find(id) != nullptr; });
  if (!is_filed && difference.kind == Kind::Timeout && (options_.time || limit_.is_up())) return false;
  divergence.matched_causes.insert(id);
  return is_filed || file_without_cause(id, {divergence.program, divergence.judgement, difference},
                                        entry.seconds, target);
}

// Counts the entry's hits when triage stops working on it. Unless `is_done`, it stays in pending/ for the
// next campaign in the same folder.
void Triage::release(const Entry& entry, bool is_done, const TargetInfo& target) {
  const Divergence& divergence = entry.divergence;
  const Symptom symptom = first_symptom(divergence);
  if (!is_done && !divergence.open.empty() && is_at_least_as_harmful(symptom, options_.fail_on))
    has_unexamined_difference_ = true;
  steering_.count_shown(entry.provenance.patterns, divergence.matched_causes);
  const std::string& undiagnosed_id = entry.provenance.finding;
  const std::int64_t hits =
      state_.with([&](CampaignSummary& summary, FindingStore& findings) -> std::int64_t {
        summary.unreduced += is_done ? 0 : 1;
        summary.checkpoint.waiting += is_done ? 0 : 1;
        const Finding* old = findings.find(undiagnosed_id);
        if (old == nullptr || !is_done || divergence.matched_causes.contains(undiagnosed_id) ||
            std::ranges::none_of(divergence.matched_causes,
                                 [&](const std::string& id) { return findings.find(id) != nullptr; }))
          return 1;
        const std::int64_t inherited = old->hits;
        findings.erase(undiagnosed_id);
        return inherited + 1;
      });
  for (const std::string& id : divergence.matched_causes) state_.hit(id, entry.seconds, hits);

  if (std::error_code ignored; is_done)
    return void(std::filesystem::remove(entry.provenance.pending, ignored));
  const int statements = statement_count(divergence.program);
  const bool is_shortest = state_.with([&](CampaignSummary&, FindingStore&) {
    int& shortest = shortest_.try_emplace(symptom, statements + 1).first->second;
    return std::exchange(shortest, std::min(shortest, statements)) > statements;
  });
  if (is_shortest)
    folder_.write(fmt::format("unreduced/{}.json", to_string(symptom)),
                  pinned_text(divergence.program, target));
}

}  // namespace conform
