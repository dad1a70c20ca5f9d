#include "fuzz/campaign/triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "fuzz/campaign/known_causes.h"

namespace conform {
namespace {

constexpr int kTurnsInCampaign = 12;
constexpr int kMostPeelings = 4;

// Of a cause's hits, this one and each at twice the count is reduced all the same, in case it only looks
// alike.
constexpr std::uint64_t kFirstAudit = 16;

// A report's table of backends runs Inductor, whose first compile can't be cut short.
constexpr std::chrono::seconds kTimeForStages{30};

Reduction unreduced(const Lead& lead, const Symptom& symptom) {
  return {.program = lead.program, .judgement = lead.judgement, .symptom = symptom};
}

Ledger::Clock::time_point from_now(std::chrono::duration<double> time) {
  return Ledger::Clock::now() + std::chrono::ceil<std::chrono::milliseconds>(time);
}

Words called_ops(const Case& program) {
  Words ops;
  for (const Statement& statement : program.body) add_word(ops, called_name(statement));
  return ops;
}

}  // namespace

Triage::Triage(const Opening& opening, Ledger& ledger, Catalog& catalog, Dialect dialect,
               ReduceOptions limits)
    : options_(opening.options),
      ledger_(ledger),
      catalog_(catalog),
      dialect_(dialect),
      limits_(std::move(limits)),
      budget_(options_.time, options_.jobs) {
  budget_.spend(opening.summary.reduction_seconds * options_.jobs, 0);
}

void Triage::admit(Case program, Judgement judgement, Target& target, Lead::History history) {
  if (judgement.gap != Gap::None) return save_gap(program, judgement, target);
  if (judgement.verdict != Verdict::Diverge) return;
  program.strides |= options_.strides;
  Lead lead(std::move(program), std::move(judgement), dialect_, ledger_.seconds());
  lead.history = std::move(history);
  const std::vector<Lead::Clue> clues = lead.clues;
  sift(lead);
  if (!lead.clues.empty()) return options_.reduce ? enqueue(std::move(lead)) : only_confirm(lead, target);

  if (!options_.reduce || lead.history.peelings > 0) return;
  const std::string& id = lead.history.credited[0];  // That of the first clue.
  const auto hits = static_cast<std::uint64_t>(ledger_.hits(id));
  if (ledger_.asks_for(id, clues[0].symptom)) {
    lead.purpose = Lead::Purpose::Example;
  } else if (hits >= kFirstAudit && std::has_single_bit(hits)) {
    lead.purpose = Lead::Purpose::Audit;
  } else {
    return;
  }
  lead.clues = {clues[0]};
  enqueue(std::move(lead));
}

void Triage::admit_from_corpus(const std::filesystem::path& path, Case program, Judgement judgement,
                               Target& target) {
  const std::string& name = target.info().name;
  const bool recorded = !options_.ignore_known && !options_.eager_only && program.known.contains(name);
  const std::optional<Status> status = recorded ? status_of(program, judgement, target.info()) : std::nullopt;
  std::optional<Cause> cause = recorded ? recorded_cause(path, program, target.info()) : std::nullopt;
  if (status == Status::Fixed && program.faults == target.info().faults) {
    ledger_.file_fixed({cause ? cause->id : id_of_file(path), path.string(), program.known[name].issue});
  }
  if (!status || status == Status::Fixed) {
    program.known.clear();
    return admit(std::move(program), std::move(judgement), target);
  }
  Lead lead(std::move(program), std::move(judgement), dialect_, ledger_.seconds());
  const Symptom& symptom = lead.clues[0].symptom;
  // It came back, or got worse. Grouping it could only hide that.
  if (status == Status::New) return file_unreduced(kWorsenedPrefix + id_of_file(path), lead, symptom, target);

  if (cause) return file_known(std::move(*cause), lead, symptom);
  const std::scoped_lock lock(mutex_);
  undiagnosed_.emplace_back(path, std::move(lead));
  ++undiagnosed_count_;
}

void Triage::diagnose_known(Target& target) {
  std::unique_lock lock(mutex_);
  auto cases = std::exchange(undiagnosed_, {});
  lock.unlock();
  for (auto& [path, lead] : cases) {
    const Study study(lead.program, dialect_);
    for (const Lead::Clue& clue : lead.clues) {
      if (&clue != lead.clues.data() && catalog_.attribute(study, lead.judgement, clue.symptom)) continue;
      InquiryOptions options = options_for(clue.symptom);
      options.turn_ends = end_of_turn();
      if (!options_.reduce) options.limits.deadline = {};
      file_known(work_out_cause(path, unreduced(lead, clue.symptom), target, options), lead, clue.symptom);
    }
    --undiagnosed_count_;
  }
}

void Triage::file_known(Cause cause, Lead& lead, const Symptom& symptom) {
  const Cause entry = catalog_.add(std::move(cause));
  if (!ledger_.has(entry.id)) ledger_.file(entry, unreduced(lead, symptom), true, nullptr);
  ledger_.update(entry);
  credit(lead, entry.id);
  const std::scoped_lock lock(mutex_);
  for (const Lead::Clue& clue : lead.clues)
    known_outlines_.emplace(pattern_of(lead.program, clue.symptom, dialect_), entry.id);
}

// A clue that will not be reduced is no ground for an alarm if it has the roles of a known case.
bool Triage::credit_to_known(Lead& lead, const Outline& clue) {
  const std::scoped_lock lock(mutex_);
  const auto known =
      std::ranges::find_if(known_outlines_, [&](const auto& entry) { return clue.contains(entry.first); });
  if (known != known_outlines_.end()) credit(lead, known->second);
  return known != known_outlines_.end();
}

void Triage::recheck(const Case& program, Lead::History history) {
  const double risk = history.saved || !history.stands_for.empty() ? 1 : 0;
  Trial trial{program, evaluate(program, dialect_), risk};
  const std::scoped_lock lock(mutex_);
  rechecks_.push_back({std::move(trial), std::move(history)});
}

bool Triage::has_rechecks() {
  const std::scoped_lock lock(mutex_);
  return !rechecks_.empty();
}

std::vector<Recheck> Triage::take_rechecks() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(rechecks_, {});
}

void Triage::work(Target& target, std::int64_t programs) {
  while (std::optional<Backlog::Choice> choice = next_lead(programs)) {
    // Causes have been found since it came.
    if (sift(choice->lead)) {
      enqueue(std::move(choice->lead));
      continue;
    }
    const double start = ledger_.seconds();
    const int runs = investigate(std::move(*choice), target);
    const std::scoped_lock lock(mutex_);
    budget_.spend(ledger_.seconds() - start, runs);
    ledger_.set_reduction_seconds(budget_.seconds());
  }
}

void Triage::finish(Target& target) {
  for (const Recheck& recheck : take_rechecks()) recheck.history.keep();
  while (std::optional<Backlog::Choice> choice = backlog_.take(true)) {
    if (sift(choice->lead)) {
      enqueue(std::move(choice->lead));
      continue;
    }
    // A campaign that saw a divergence and had no time for it must not pass for a clean one.
    const Lead::Clue& clue = choice->lead.clues[choice->clue];
    const bool telling =
        choice->repeats.empty() && !choice->lead.is_accounted_for() && !ledger_.has_new_finding();
    if (telling && credit_to_known(choice->lead, clue.outline)) {
      choice->lead.history.keep();  // That was a guess, which the next campaign has time to check.
    } else if (telling && clue.symptom.kind != Kind::Timeout) {
      file_unreduced("unreduced-" + clue.outline.symptom, choice->lead, clue.symptom, target);
    } else {
      give_up(std::move(*choice), false);
    }
  }
}

// Drops the clues that causes account for, and says whether there were any.
bool Triage::sift(Lead& lead) {
  if (lead.is_accounted_for()) return false;
  const Study study(lead.program, dialect_);
  std::vector<int> suspects;
  const std::size_t dropped = std::erase_if(lead.clues, [&](const Lead::Clue& clue) {
    std::optional<Catalog::Attribution> found = catalog_.attribute(study, lead.judgement, clue.symptom);
    if (!found) return false;
    credit(lead, found->id);
    if (suspects.empty()) suspects = std::move(found->suspects);
    return true;
  });
  if (suspects.empty() || lead.history.peelings >= kMostPeelings) return dropped > 0;

  if (lead.judgement.side == Side::Eager) {
    const Statement& illegal = study.program.body[suspects.back()];
    ledger_.update(catalog_.note_ops(lead.history.credited.back(), {called_name(illegal)}));
  } else if (std::optional<Trial> rest = peeled(study, suspects)) {
    rest->risk = lead.judgement.side == Side::Static ? 0.5 : 0;  // The same bug is often there twice.
    const std::scoped_lock lock(mutex_);
    rechecks_.push_back({std::move(*rest), {lead.history.credited, lead.history.peelings + 1}});
  }
  return true;
}

void Triage::credit(Lead& lead, const std::string& id) {
  if (std::ranges::count(lead.history.credited, id) > 0) return;
  lead.history.credited.push_back(id);
  if (!lead.history.stands_for.empty() && ledger_.has(id)) ledger_.supersede(lead.history.stands_for, id);
  ledger_.hit(id, lead.seconds);
}

void Triage::enqueue(Lead lead) {
  if (lead.clues.empty()) return;
  if (lead.is_accounted_for()) {
    lead.history.saved.reset();
  } else if (!lead.history.saved) {
    lead.history.saved = ledger_.save_lead(lead.program);
  }
  std::optional<Backlog::Choice> dropped;
  {
    const std::scoped_lock lock(mutex_);
    dropped = backlog_.add(std::move(lead));
  }
  if (dropped) give_up(std::move(*dropped), true);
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
    if (!options_.eager_only) options.deadline = std::min(options.deadline, end_of_turn());
    reduction = reduce(program, judgement, target, options);
    const std::scoped_lock lock(mutex_);
    budget_.spend_on_gap(ledger_.seconds() - start);
    ledger_.set_reduction_seconds(budget_.seconds());
  }
  const std::string id = reduction.minimal
                             ? group_of(reduction.program, reduction.judgement, reduction.symptom, dialect_)
                             : fmt::format("unreduced-{}", to_string(judgement.gap));
  ledger_.file_gap(id, reduction.program, reduction.judgement);
}

std::optional<Backlog::Choice> Triage::next_lead(std::int64_t programs) {
  const std::scoped_lock lock(mutex_);
  const double now = ledger_.seconds();
  if (limits_.out_of_time() || !budget_.allows_novel(now)) return std::nullopt;
  return backlog_.take(budget_.allows_repeats(now, programs));
}

// Gives the compiles that it cost.
int Triage::investigate(Backlog::Choice choice, Target& target) {
  using End = Inquiry::End;
  Reduction whole = unreduced(choice.lead, choice.lead.clues[choice.clue].symptom);
  InquiryOptions options = options_for(whole.symptom);
  if (whole.symptom.kind == Kind::Timeout) {
    if (options.limits.out_of_time()) {
      ledger_.warn(
          "a program timed out, and too little time is left to confirm it: see the folder 'unreduced'");
      give_up(std::move(choice), false);
      return 0;
    }
    // Most timeouts are a busy machine, and a real one makes every step of a reduction slow.
    confirm(whole, target, limits_.judge);
    if (!whole.confirmed) {
      conclude(std::move(choice), "", false, whole.runs);
      return whole.runs;
    }
  }
  options.audit = choice.lead.purpose == Lead::Purpose::Audit;
  if (ledger_.has_new_finding() && options_.time) {
    options.turn_ends = end_of_turn();
    const std::scoped_lock lock(mutex_);
    options.limits.deadline = std::min(options.limits.deadline, from_now(budget_.left()));
  }

  const int findings = ledger_.finding_count();
  Inquiry inquiry = inquire(whole, target, catalog_, options);
  const bool hangs = whole.symptom.kind == Kind::Timeout;
  if (hangs && limits_.out_of_time()) inquiry.end = End::Interrupted;
  std::string id = file(inquiry, target);
  // The search leaned on a shortcut or an earlier stage. If the case itself doesn't, search again.
  if (id.empty() && (inquiry.end == End::Misled || inquiry.end == End::Diagnosed) && options.cheap &&
      !hangs) {
    options.cheap = options.limits.pack = false;
    whole.runs = inquiry.reduction.runs;
    inquiry = inquire(whole, target, catalog_, options);
    id = file(inquiry, target);
  }

  const Reduction& reduction = inquiry.reduction;
  if (inquiry.end == End::Interrupted) {
    Lead smaller(reduction.program, reduction.judgement, dialect_, choice.lead.seconds);
    smaller.history = choice.lead.history;
    smaller.purpose = choice.lead.purpose;
    {
      const std::scoped_lock lock(mutex_);
      backlog_.pass_turn(choice.lead.clues[choice.clue].outline, reduction.runs);
    }
    enqueue(std::move(smaller));
    return reduction.runs;
  }
  if (reduction.minimal)
    ledger_.count_reduction(
        {statement_count(whole.program), reduction.runs - inquiry.diagnosing_runs, inquiry.diagnosing_runs});
  conclude(std::move(choice), id, ledger_.finding_count() > findings, reduction.runs);
  return reduction.runs;
}

// Gives the cause's id. It files nothing that a fresh worker doesn't show under the target's own settings.
std::string Triage::file(Inquiry& inquiry, Target& target) {
  Reduction& reduction = inquiry.reduction;
  if (inquiry.end == Inquiry::End::Repeat) {
    ledger_.update(catalog_.note_ops(inquiry.cause.id, called_ops(reduction.program)));
    ledger_.add_variant(inquiry.cause.id, reduction.program);
    return inquiry.cause.id;
  }
  if (inquiry.end != Inquiry::End::Diagnosed) return {};

  const std::optional<std::string> found = catalog_.find(inquiry.cause);
  if (!found || (reduction.minimal && ledger_.prefers(*found, reduction)))
    confirm(reduction, target, limits_.judge);
  if (!found && !reduction.confirmed) return {};
  const Cause entry = catalog_.add(std::move(inquiry.cause));
  if (found && entry.id != *found) confirm(reduction, target, limits_.judge);  // Another job came between.
  if (reduction.confirmed) {
    const bool hurried = limits_.out_of_time() || limits_.deadline - Ledger::Clock::now() < kTimeForStages ||
                         reduction.symptom.kind == Kind::Timeout;
    ledger_.file(entry, reduction, false, hurried ? nullptr : &target);
  } else {
    ledger_.update(entry);
    ledger_.add_variant(entry.id, reduction.program);
  }
  // Roles alone would make too many other bugs seem repeats.
  const Outline pattern = pattern_of(reduction.program, reduction.symptom, dialect_);
  const std::scoped_lock lock(mutex_);
  if (!pattern.ops.empty()) backlog_.learn_pattern(pattern, entry.id);
  return entry.id;
}

// Without an id, the lead was not confirmed. Otherwise its other clues may be of other bugs.
void Triage::conclude(Backlog::Choice choice, const std::string& id, bool was_new, int compiles) {
  Lead& lead = choice.lead;
  // The run that should have confirmed it may have been abandoned.
  if (id.empty() && limits_.out_of_time()) return give_up(std::move(choice), false);
  const Lead::Clue clue = lead.clues[choice.clue];
  {
    const std::scoped_lock lock(mutex_);
    backlog_.learn_outcome(clue.outline, id, was_new, compiles);
  }
  if (id.empty()) return ledger_.count_unconfirmed();
  credit(lead, id);
  if (lead.is_accounted_for()) return;
  sift(lead);
  const Study study(lead.program, dialect_);
  const std::vector<bool> bearing = study.bearing_on(clue.symptom.tensor);
  // A clue with no statement of its own would come to the same case. One that shares some most likely would.
  Lead doubtful = lead;
  doubtful.purpose = Lead::Purpose::Audit;
  doubtful.clues.clear();
  std::erase_if(lead.clues, [&](const Lead::Clue& other) {
    const std::vector<bool> others = study.bearing_on(other.symptom.tensor);
    int own = 0;
    int shared = 0;
    for (std::size_t i = 0; i < others.size(); ++i) {
      if (others[i]) ++(!bearing.empty() && bearing[i] ? shared : own);
    }
    if (own > 0 && shared > 0) doubtful.clues = {other};
    return own == 0 || shared > 0;
  });
  enqueue(std::move(doubtful));
  enqueue(std::move(lead));
}

void Triage::file_unreduced(const std::string& id, const Lead& lead, const Symptom& symptom, Target& target) {
  if (!ledger_.has(id)) {
    Reduction reduction = unreduced(lead, symptom);
    confirm(reduction, target, limits_.judge);
    if (!reduction.confirmed && limits_.out_of_time()) lead.history.keep();
    if (!reduction.confirmed) return ledger_.count_unconfirmed();
    ledger_.file({.id = id}, reduction, false, nullptr);
  }
  ledger_.hit(id, lead.seconds);
}

// Without reduction, only symptoms tell findings apart.
void Triage::only_confirm(Lead& lead, Target& target) {
  for (std::size_t i = lead.clues.size(); i-- > 0;) {
    if (credit_to_known(lead, lead.clues[i].outline))
      lead.clues.erase(lead.clues.begin() + static_cast<std::ptrdiff_t>(i));
  }
  if (lead.clues.empty()) return;
  const Lead::Clue& clue = lead.clues[0];
  const std::string id = "unreduced-" + clue.outline.symptom;
  if (!lead.history.saved && !ledger_.has(id)) lead.history.saved = ledger_.save_lead(lead.program);
  if (clue.symptom.kind == Kind::Timeout && options_for(clue.symptom).limits.out_of_time()) {
    return ledger_.leave_unreduced(clue.outline.symptom, lead.program, lead.history.keep());
  }
  file_unreduced(id, lead, clue.symptom, target);
}

// Unless it is for good, the next campaign in the folder takes the lead up again.
void Triage::give_up(Backlog::Choice choice, bool for_good) {
  Lead& lead = choice.lead;
  sift(lead);
  if (lead.is_accounted_for() || lead.clues.empty()) return;
  if (!choice.repeats.empty()) return credit(lead, choice.repeats);
  ledger_.leave_unreduced(lead.clues[0].outline.symptom, lead.program, !for_good && lead.history.keep());
}

InquiryOptions Triage::options_for(const Symptom& symptom) const {
  const Ideas& ideas = options_.ideas;
  InquiryOptions options{
      .limits = limits_,
      .cheap = ideas.cheap_reduction,
      .models = ideas.models,
      .blame = ideas.blame,
      .generalize = ideas.generalizing,
      .wants = [this](const std::string& id, const Reduction& cut) { return ledger_.wants(id, cut); }};
  options.limits.pack = ideas.cheap_reduction;
  if (symptom.kind == Kind::Timeout && options_.time) {
    // Confirming a hang takes this long, and can't be cut short.
    options.limits.deadline -=
        std::chrono::ceil<std::chrono::milliseconds>(options_.target.timeout * kConfirmingPatience);
  }
  return options;
}

// One slow reduction must not take the time of all the others.
Ledger::Clock::time_point Triage::end_of_turn() const {
  return options_.time ? from_now(*options_.time / kTurnsInCampaign) : Ledger::Clock::time_point::max();
}

}  // namespace conform
