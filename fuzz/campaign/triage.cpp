#include "fuzz/campaign/triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "oracle/origin.h"

namespace conform {
namespace {

constexpr int kTurnsInCampaign = 12;

// A report's table of backends runs Inductor, whose first compile can't be cut short.
constexpr std::chrono::seconds kTimeForStages{30};

std::string id_of_file(const std::filesystem::path& path) {
  constexpr std::size_t kLongest = 80;
  const std::filesystem::path name = path.stem() == "case" ? path.parent_path().filename() : path.stem();
  std::string id = "corpus-" + name.string().substr(0, kLongest);
  std::ranges::replace_if(
      id, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  return id;
}

}  // namespace

Triage::Triage(const CampaignOptions& options, Ledger& ledger, Dialect dialect, ReduceOptions limits)
    : options_(options),
      ledger_(ledger),
      dialect_(dialect),
      limits_(std::move(limits)),
      known_(dialect),
      budget_(options.time, options.jobs) {}

void Triage::admit(Case program, Judgement judgement, Target& target) {
  if (judgement.gap != Gap::None) return save_gap(program, judgement, target);
  if (judgement.verdict != Verdict::Diverge) return;
  Lead lead(std::move(program), std::move(judgement), dialect_, ledger_.seconds());
  if (!options_.reduce) return only_confirm(lead, target);
  const std::scoped_lock lock(mutex_);
  if (const std::optional<Backlog::Choice> dropped = backlog_.add(std::move(lead))) give_up(*dropped);
}

void Triage::admit_from_corpus(const std::filesystem::path& path, Case program, Judgement judgement,
                               Target& target) {
  const std::string& name = target.info().name;
  const bool recorded = !options_.ignore_known && !options_.eager_only && program.known.contains(name);
  const std::optional<Status> status = recorded ? status_of(program, judgement, name) : std::nullopt;
  if (status == Status::Fixed && program.faults == target.info().faults) {
    ledger_.warn(
        fmt::format("{}: fixed: it is recorded as diverging on {}, and now agrees", path.string(), name));
  }
  if (!status || status == Status::Fixed) {
    program.known.clear();
    return admit(std::move(program), std::move(judgement), target);
  }
  Lead lead(std::move(program), std::move(judgement), dialect_, ledger_.seconds());
  if (status == Status::Known) return known_.add(std::move(lead));

  // It came back, or got worse. Grouping it could only hide that.
  file_unreduced(id_of_file(path), lead, lead.clues[0].symptom, false, target);
}

void Triage::work(Target& target, std::int64_t programs) {
  while (const std::optional<Backlog::Choice> choice = next_lead(programs)) {
    const double start = ledger_.seconds();
    const int runs = investigate(*choice, target);
    const std::scoped_lock lock(mutex_);
    budget_.spend(ledger_.seconds() - start, runs);
    ledger_.set_reduction_seconds(budget_.seconds());
  }
}

void Triage::finish(Target& target) {
  while (const std::optional<Backlog::Choice> choice = backlog_.take(true)) {
    // A campaign that saw a divergence and had no time for it must not pass for a clean one.
    const Lead::Clue& clue = choice->lead.clues[choice->clue];
    const bool telling =
        choice->repeats.empty() && !ledger_.has_new_finding() && !known_.resembling(clue.outline);
    if (telling && clue.symptom.kind != Kind::Timeout) {
      file_unreduced("unreduced-" + clue.outline.symptom, choice->lead, clue.symptom, false, target);
    } else {
      give_up(*choice);
    }
  }
}

void Triage::save_gap(const Case& program, const Judgement& judgement, Target& target) {
  const double start = ledger_.seconds();
  bool reduces = options_.reduce;
  if (!options_.eager_only) {
    const std::scoped_lock lock(mutex_);
    reduces = reduces && budget_.allows_gaps(start);
  }
  Reduction reduction{.program = program, .judgement = judgement};
  if (reduces) {
    ReduceOptions options = limits_;
    options.judge.run.eager_only = true;
    if (!options_.eager_only) limit_to_a_turn(options);
    reduction = reduce(program, judgement, target, options);
    const std::scoped_lock lock(mutex_);
    budget_.spend_on_gap(ledger_.seconds() - start);
    ledger_.set_reduction_seconds(budget_.seconds());
  }
  const std::string id =
      reduction.minimal ? group_of(reduction) : fmt::format("unreduced-{}", to_string(judgement.gap));
  ledger_.file_gap(id, reduction.program, reduction.judgement);
}

std::optional<Backlog::Choice> Triage::next_lead(std::int64_t programs) {
  const std::scoped_lock lock(mutex_);
  const double now = ledger_.seconds();
  if (limits_.out_of_time() || !budget_.allows_novel(now)) return std::nullopt;
  return backlog_.take(budget_.allows_repeats(now, programs));
}

// Gives the runs that it cost.
int Triage::investigate(const Backlog::Choice& choice, Target& target) {
  const Lead& lead = choice.lead;
  const Lead::Clue& clue = lead.clues[choice.clue];
  const bool hangs = clue.symptom.kind == Kind::Timeout;
  ReduceOptions options = limits_for(clue.symptom);
  if (hangs && options.out_of_time()) {
    ledger_.warn(
        "a program timed out, and too little time is left to confirm it: see the folder 'unreduced'");
    give_up(choice);
    return 0;
  }
  if (hangs) {
    // Most timeouts are a busy machine, and a real one makes every step of a reduction slow.
    Reduction whole{.program = lead.program, .judgement = lead.judgement, .symptom = clue.symptom};
    confirm(whole, target, options.judge);
    if (!whole.confirmed) {
      conclude(choice, "", false);
      return whole.runs;
    }
  }

  if (ledger_.has_new_finding()) limit_to_a_turn(options);
  bool needless = false;
  options.enough = [&](const Reduction& cut) {
    return needless = !ledger_.wants(finding_for(cut), op_names(cut.program));
  };
  const Reduction shown = reduce(lead.program, lead.judgement, target, options);
  Reduction origin = needless ? shown : trace_to_origin(shown, target, options);
  if (!needless && !origin.minimal && (!hangs || limits_.out_of_time())) {
    put_back(choice, origin);
    return origin.runs;
  }

  const std::string id = needless ? finding_for(origin) : group_of(origin);
  const bool was_new = !ledger_.has(id);
  if (!needless && ledger_.prefers(id, origin.program)) {
    file(id, origin, target);
  } else if (!needless) {
    ledger_.add_variant(id, origin.program);
  }
  if (!ledger_.has(id)) {
    conclude(choice, "", false);
    return origin.runs;
  }
  learn(shown, id);
  learn(origin, id);
  conclude(choice, id, was_new);
  return origin.runs;
}

void Triage::put_back(const Backlog::Choice& choice, const Reduction& so_far) {
  Lead smaller(so_far.program, so_far.judgement, dialect_, choice.lead.seconds);
  const std::scoped_lock lock(mutex_);
  backlog_.pass_turn(choice.lead.clues[choice.clue].outline);
  if (const std::optional<Backlog::Choice> dropped = backlog_.add(std::move(smaller))) give_up(*dropped);
}

void Triage::learn(const Reduction& reduction, const std::string& id) {
  const std::scoped_lock lock(mutex_);
  findings_by_group_.emplace(group_of(reduction), id);
  backlog_.learn_pattern(pattern_of(reduction.program, reduction.symptom, dialect_), id);
}

// Without an id, the lead was not confirmed.
void Triage::conclude(const Backlog::Choice& choice, const std::string& id, bool was_new) {
  if (id.empty()) {
    ledger_.count_unconfirmed();
  } else {
    ledger_.hit(id, choice.lead.seconds);
  }
  const std::scoped_lock lock(mutex_);
  backlog_.learn_outcome(choice.lead.clues[choice.clue].outline, id, was_new);
}

std::string Triage::group_of(const Reduction& reduction) const {
  return conform::group_of(reduction.program, reduction.judgement, reduction.symptom, dialect_);
}

std::string Triage::finding_for(const Reduction& reduction) {
  const std::string group = group_of(reduction);
  const std::scoped_lock lock(mutex_);
  const auto finding = findings_by_group_.find(group);
  return finding == findings_by_group_.end() ? group : finding->second;
}

// Files nothing that a fresh worker doesn't show.
void Triage::file(const std::string& id, Reduction& reduction, Target& target) {
  confirm(reduction, target, limits_.judge);
  if (!reduction.confirmed) return;
  const bool known =
      known_.has(id, pattern_of(reduction.program, reduction.symptom, dialect_), target, limits_);
  const bool hurried = limits_.out_of_time() || limits_.deadline - Ledger::Clock::now() < kTimeForStages ||
                       reduction.symptom.kind == Kind::Timeout;
  ledger_.file(id, reduction, known, hurried ? nullptr : &target);
}

void Triage::file_unreduced(const std::string& id, const Lead& lead, const Symptom& symptom, bool known,
                            Target& target) {
  if (!ledger_.has(id)) {
    Reduction reduction{.program = lead.program, .judgement = lead.judgement, .symptom = symptom};
    confirm(reduction, target, limits_.judge);
    if (!reduction.confirmed) return ledger_.count_unconfirmed();
    ledger_.file(id, reduction, known, nullptr);
  }
  ledger_.hit(id, lead.seconds);
}

// Without reduction, only symptoms tell findings apart.
void Triage::only_confirm(const Lead& lead, Target& target) {
  const auto unknown = std::ranges::find_if(
      lead.clues, [&](const Lead::Clue& clue) { return !known_.resembling(clue.outline); });
  const bool known = unknown == lead.clues.end();
  const Lead::Clue& clue = known ? lead.clues[0] : *unknown;
  if (clue.symptom.kind == Kind::Timeout && limits_for(clue.symptom).out_of_time()) {
    return ledger_.leave_unreduced(clue.outline.symptom, lead.program);
  }
  const std::string id = fmt::format("unreduced-{}{}", known ? "known-" : "", clue.outline.symptom);
  file_unreduced(id, lead, clue.symptom, known, target);
}

void Triage::give_up(const Backlog::Choice& choice) {
  if (!choice.repeats.empty()) return ledger_.hit(choice.repeats, choice.lead.seconds);
  ledger_.leave_unreduced(choice.lead.clues[choice.clue].outline.symptom, choice.lead.program);
}

ReduceOptions Triage::limits_for(const Symptom& symptom) const {
  ReduceOptions options = limits_;
  options.symptom = symptom;
  if (symptom.kind == Kind::Timeout && options_.time) {
    // Confirming a hang takes this long, and can't be cut short.
    options.deadline -=
        std::chrono::ceil<std::chrono::milliseconds>(options_.target.timeout * kConfirmingPatience);
  }
  return options;
}

// One slow reduction must not take the time of all the others.
void Triage::limit_to_a_turn(ReduceOptions& options) const {
  if (!options_.time) return;
  const auto turn = std::chrono::ceil<std::chrono::milliseconds>(*options_.time / kTurnsInCampaign);
  options.deadline = std::min(options.deadline, Ledger::Clock::now() + turn);
}

}  // namespace conform
