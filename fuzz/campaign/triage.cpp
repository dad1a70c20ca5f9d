#include "fuzz/campaign/triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "oracle/findings/corpus.h"

namespace conform {
namespace {

// Once a night has failed anyway, one slow reduction gets no more than this part of its time.
constexpr int kTurnsInCampaign = 6;

// A report's table of backends runs Inductor, whose first compile can't be cut short.
constexpr std::chrono::seconds kTimeForStages{30};

Symptom first_symptom(const Divergence& divergence) {
  const std::vector<Difference> all =
      divergence.open.empty() ? differences_of(divergence.judgement) : divergence.open;
  return all.empty() ? Symptom::Wrong : symptom_of(all[0]);
}

}  // namespace

Triage::Triage(const CampaignOptions& options, CampaignState& state, const Folder& folder, Target& target,
               TimeLimit limit)
    : options_(options), state_(state), folder_(folder), target_(target), limit_(limit) {}

void Triage::admit(Case program, Judgement judgement, Provenance provenance) {
  program.strides |= options_.strides;
  if (provenance.pending.empty()) {
    std::random_device random;
    const std::string file = fmt::format("pending/{:08x}{:08x}.json", random(), random());
    folder_.write(file, pinned_text(program, target_.info()));
    provenance.pending = folder_.root() / file;
  }
  queue_.push_back({{std::move(program), std::move(judgement)}, std::move(provenance), state_.seconds()});
}

void Triage::work() {
  while (!queue_.empty() && !limit_.is_up()) {
    const double start = state_.seconds();
    attribute_all(limit_);
    const auto next = std::ranges::min_element(queue_, {}, [&](const Entry& entry) {
      const Symptom symptom = first_symptom(entry.divergence);
      return std::tuple(turns_[symptom], symptom, statement_count(entry.divergence.program));
    });
    if (next != queue_.end() && !limit_.is_up()) {
      if (!options_.reduce) leave(next, file_unreduced(*next));
      if (options_.reduce && !examine(*next) && !limit_.is_up())
        leave(next, !state_.has_new_finding() && file_unreduced(*next));
    }
    const double spent = options_.reduce ? (state_.seconds() - start) / options_.jobs : 0;
    state_.with([&](CampaignSummary& summary, FindingStore&) { summary.reduction_seconds += spent; });
  }
}

// A campaign that saw a divergence and had no time for it must not pass for a clean one.
void Triage::finish(TimeLimit limit) {
  attribute_all(state_.has_new_finding() ? limit_ : limit);
  while (!queue_.empty()) leave(queue_.begin(), !state_.has_new_finding() && file_unreduced(queue_.front()));
}

DiagnosisOptions Triage::diagnosis_options() const {
  DiagnosisOptions options{.judge = judging_,
                           .limit = limit_,
                           .known = state_.causes(),
                           .cheap = options_.uses(Idea::CheapReduction),
                           .models = options_.uses(Idea::Models),
                           .blame = options_.uses(Idea::Blame),
                           .generalize = options_.uses(Idea::Generalizing)};
  if (options_.time && state_.has_new_finding())
    options.reduction_ends =
        Clock::now() + std::chrono::ceil<std::chrono::milliseconds>(*options_.time / kTurnsInCampaign);
  return options;
}

void Triage::attribute_all(TimeLimit limit) {
  std::vector<Divergence*> divergences;
  for (Entry& entry : queue_) divergences.push_back(&entry.divergence);
  attribute(divergences, state_.causes(), target_,
            {.judge = {.run = {.shortcuts = options_.uses(Idea::Shortcuts)}, .strides = options_.strides},
             .size = options_.uses(Idea::Packing) ? target_.info().pack : 1,
             .stop = [&] { return limit.is_up(); }});
  for (auto entry = queue_.begin(); entry != queue_.end();) {
    const auto current = entry++;
    if (current->divergence.open.empty()) leave(current, !current->divergence.has_unjudged_rest);
  }
}

// Diagnoses the first open difference, and says whether there was time for that.
bool Triage::examine(Entry& entry) {
  Divergence& divergence = entry.divergence;
  const Difference difference = divergence.open[0];
  ++turns_[symptom_of(difference)];
  DiagnosisOptions options = diagnosis_options();
  options.wants_case = [&](const std::string& id, const Reduction& cut) {
    return state_.with([&](CampaignSummary&, const FindingStore& findings) {
      const Finding* held = findings.find(id);
      return held != nullptr && !held->known && statement_count(cut.program) < statement_count(held->program);
    });
  };
  if (difference.kind == Kind::Timeout && options_.time) {
    // Confirming a hang takes this long, and can't be cut short.
    options.limit.deadline -=
        std::chrono::ceil<std::chrono::milliseconds>(options_.target.timeout * kConfirmingPatience);
    if (options.limit.is_up()) return false;
  }

  Diagnosis diagnosis = diagnose({divergence.program, divergence.judgement, difference}, target_, options);
  if (diagnosis.end == Diagnosis::End::Interrupted) return false;
  if (const auto& left = diagnosis.not_of_its_pass) {
    std::erase_if(divergence.open, [&](const Difference& open) {
      return std::ranges::count(*left, open.tensor, &Difference::tensor) == 0;
    });
  }
  if (diagnosis.end == Diagnosis::End::Unconfirmed) {
    state_.with([](CampaignSummary& summary, FindingStore&) { ++summary.unconfirmed; });
  } else {
    divergence.credited.insert(
        file(std::move(diagnosis), statement_count(divergence.program), entry.seconds));
  }
  close_difference(divergence, difference, target_.info().dialect);
  return true;
}

std::string Triage::file(Diagnosis diagnosis, int statements, double seconds) {
  Reduction& reduction = diagnosis.reduction;
  const bool is_best = state_.with([&](CampaignSummary& summary, FindingStore& findings) {
    if (reduction.minimal) count_reduction(summary, {statements, reduction.runs, diagnosis.experiments});
    return std::ranges::none_of(findings.all(), [&](const Finding& held) {
      return same_cause(held.cause, diagnosis.cause) &&
             (held.known || !is_plainer(reduction.program, reduction.judgement, held));
    });
  });
  if (diagnosis.end == Diagnosis::End::Repeat) return diagnosis.cause.id;

  const bool has_time = !limit_.is_up() && limit_.deadline - Clock::now() > kTimeForStages;
  std::vector<StageResult> stages;
  if (is_best && has_time && reduction.difference.kind != Kind::Timeout)
    stages = judge_stages(reduction.program, reduction.judgement, target_, judging_);
  return state_.file({.cause = std::move(diagnosis.cause),
                      .first_seen_seconds = seconds,
                      .program = std::move(reduction.program),
                      .judgement = std::move(reduction.judgement),
                      .stages = std::move(stages),
                      .target = target_.info()});
}

bool Triage::file_without_cause(const std::string& id, Reduction whole, double seconds) {
  if (!confirm(whole, target_, judging_)) {
    state_.with(
        [&](CampaignSummary& summary, FindingStore&) { summary.unconfirmed += whole.unjudged ? 0 : 1; });
    return !whole.unjudged;
  }
  Finding finding;
  finding.cause.id = id;
  finding.first_seen_seconds = seconds;
  finding.program = std::move(whole.program);
  finding.judgement = std::move(whole.judgement);
  finding.target = target_.info();
  state_.file(std::move(finding));
  return true;
}

// Says whether that is the end of it.
bool Triage::file_unreduced(Entry& entry) {
  Divergence& divergence = entry.divergence;
  const Difference& difference = divergence.open[0];
  std::string id = kUnreducedPrefix + std::string(to_string(symptom_of(difference)));
  if (symptom_of(difference) == Symptom::Raises)
    id += "-" + id_of_file(difference.error.substr(0, 40) + ".json");
  const bool is_filed = state_.with(
      [&](CampaignSummary&, const FindingStore& findings) { return findings.find(id) != nullptr; });
  if (!is_filed && difference.kind == Kind::Timeout && (options_.time || limit_.is_up())) return false;
  divergence.credited.insert(id);
  return is_filed ||
         file_without_cause(id, {divergence.program, divergence.judgement, difference}, entry.seconds);
}

// Unless it is done, it stays in pending/ for the next campaign in the folder.
void Triage::leave(Queue::iterator entry, bool is_done) {
  const Divergence& divergence = entry->divergence;
  has_left_a_difference_ |= !is_done && !divergence.open.empty();
  const std::string& stood_for = entry->provenance.finding;
  const std::int64_t hits =
      state_.with([&](CampaignSummary& summary, FindingStore& findings) -> std::int64_t {
        summary.unreduced += is_done ? 0 : 1;
        summary.checkpoint.waiting += is_done ? 0 : 1;
        const Finding* old = findings.find(stood_for);
        if (old == nullptr || !is_done || divergence.credited.contains(stood_for) ||
            std::ranges::none_of(divergence.credited,
                                 [&](const std::string& id) { return findings.find(id) != nullptr; }))
          return 1;
        const std::int64_t inherited = old->hits;
        findings.erase(stood_for);
        return inherited + 1;
      });
  for (const std::string& id : divergence.credited) state_.hit(id, entry->seconds, hits);

  if (std::error_code ignored; is_done) {
    std::filesystem::remove(entry->provenance.pending, ignored);
  } else if (int& shortest = shortest_[first_symptom(divergence)];
             shortest == 0 || statement_count(divergence.program) < shortest) {
    shortest = statement_count(divergence.program);
    folder_.write(fmt::format("unreduced/{}.json", to_string(first_symptom(divergence))),
                  pinned_text(divergence.program, target_.info()));
  }
  queue_.erase(entry);
}

}  // namespace conform
