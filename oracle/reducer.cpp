#include "oracle/reducer.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "engine/program/case_file.h"
#include "engine/program/verifier.h"
#include "oracle/comparison.h"
#include "oracle/reducer/editing.h"
#include "oracle/reducer/mending.h"

namespace conform {
namespace {

using reducer::Draft;

// Passes can undo each other's work in ever new ways, though none is known to.
constexpr int kMostRounds = 20;

// The symptoms that count: a divergence with a gap beside it may be the engine's own mistake.
std::vector<Symptom> symptoms_to_keep(const Judgement& judgement, bool of_gap, bool despite_gap) {
  if (of_gap)
    return judgement.gap == Gap::None ? std::vector<Symptom>{} : std::vector{gap_symptom(judgement)};
  return judgement.gap == Gap::None || despite_gap ? symptoms_of(judgement) : std::vector<Symptom>{};
}

// One statement of a case as a case of its own, with the values that its operands had.
std::optional<Case> isolated(const Case& program, int index, Dialect dialect) {
  const Flow flow(program, dialect, true);
  const Statement& statement = statement_at(program, index);
  Case alone{.names = program.names, .body = {statement}, .returns = statement.results};
  for (const NameId name : operands_of(statement)) {
    const Array* value = flow.before(index, name);
    if (value == nullptr) return std::nullopt;
    if (reducer::input_value(alone, name) == nullptr) reducer::add_input(alone, name, *value);
  }
  reducer::prune(alone);
  return alone;
}

// The search. It holds the smallest case yet that shows the symptom, and tries each pass's edits on it.
class Driver {
 public:
  Driver(Reduction start, Target& target, const ReduceOptions& options)
      : target_(target), options_(options), dialect_(target.info().dialect), best_(std::move(start)) {
    draft_.program = single_assignment(best_.program);
    draft_.witness = name_of_tensor(draft_.program, best_.symptom.tensor);
    draft_.program.notes.clear();  // They may be long, and every candidate is a copy.
    is_new(draft_);
  }

  Reduction run() && {
    settle([](const reducer::Pass& pass) { return pass.cuts; });
    if (!options_.enough || !options_.enough(best_)) {
      settle([](const reducer::Pass& /*pass*/) { return true; });
      best_.minimal = !interrupted_;
    }
    return std::move(best_);
  }

 private:
  // Runs the chosen passes in turn until none gets anywhere.
  template <class Chosen>
  void settle(Chosen chosen) {
    bool progress = true;
    for (int round = 0; progress && round < kMostRounds; ++round) {
      progress = false;
      for (const reducer::Pass& pass : reducer::pass_table()) {
        if (chosen(pass) && run_pass(pass)) progress = true;
      }
    }
  }

  // After an edit is taken, the search goes on from the same place in the new list: the edits before it have
  // just failed, and get their next chance in the next round.
  bool run_pass(const reducer::Pass& pass) {
    bool progress = false;
    for (std::size_t next = 0; !interrupted_;) {
      const Draft current = draft_;
      const Flow flow(current.program, dialect_, true);
      const reducer::Edits edits = pass.propose(current, flow);
      while (next < edits.size() && !attempt(pass, edits[next])) ++next;
      if (next >= edits.size()) break;
      progress = true;
    }
    return progress;
  }

  bool attempt(const reducer::Pass& pass, const reducer::Edit& edit) {
    interrupted_ = interrupted_ || options_.out_of_time();
    if (interrupted_) return false;
    Draft draft = draft_;
    edit(draft);
    const int statements = statement_count(draft.program);
    reducer::prune(draft.program);
    if (draft.swapped >= 0 && statement_count(draft.program) != statements) return false;

    std::optional<Reference> reference = screen(draft, pass.reshapes);
    if (!reference || (draft.swapped >= 0 && fails_alone(draft))) return false;
    Judgement judgement = run_on_target(draft.program, std::move(*reference));
    const std::optional<Symptom> shown = shown_by(draft, judgement);
    if (!shown) return false;

    draft.swapped = -1;
    draft_ = std::move(draft);
    std::string notes = std::move(best_.program.notes);
    best_.program = draft_.program;
    best_.program.notes = std::move(notes);
    best_.judgement = std::move(judgement);
    best_.symptom = *shown;
    return true;
  }

  bool is_new(const Draft& draft) {
    const std::string witness = draft.witness == kNoName ? "" : draft.program.names[draft.witness];
    return tried_.insert(std::hash<std::string>{}(print_case(draft.program) + witness)).second;
  }

  // Gives the engine's result for a draft that is worth a run on the target.
  std::optional<Reference> screen(Draft& draft, bool mend) {
    if (!has_witness(draft) || verify(draft.program) || !is_new(draft)) return std::nullopt;
    Reference reference = evaluate(draft.program, dialect_);
    if (mend && !ends_alike(reference)) {
      reducer::mend(draft.program, reference, dialect_,
                    [&](const Reference& result) { return ends_alike(result); });
      if (!is_new(draft)) return std::nullopt;
    }
    if (!ends_alike(reference) || !could_show(draft, reference)) return std::nullopt;
    return reference;
  }

  bool has_witness(const Draft& draft) const {
    if (draft.witness == kNoName || best_.symptom.gap != Gap::None) return true;
    const Kind kind = best_.symptom.kind;
    const bool input = std::ranges::count(draft.program.inputs, draft.witness, &Input::name) > 0;
    const bool output = std::ranges::count(draft.program.returns, draft.witness) > 0;
    if (kind == Kind::Alias) return input || output;
    return kind == Kind::Mutation ? input : output;
  }

  // Defined if the case was, and otherwise illegal for the same reason.
  bool ends_alike(const Reference& reference) const {
    const Reference& before = best_.judgement.reference;
    if (reference.status != before.status || (reference.guesses_layout && !before.guesses_layout))
      return false;
    return reference.status == Reference::Status::Defined ||
           gist_of_rejection(reference) == gist_of_rejection(before);
  }

  bool could_show(const Draft& draft, const Reference& reference) const {
    const Symptom& symptom = best_.symptom;
    const Observation& result = reference.observation;
    if (symptom.gap != Gap::None || best_.judgement.gap != Gap::None || !result.returned()) return true;
    if (symptom.kind == Kind::Alias && symptom.side == Side::Eager) return !result.aliases.empty();
    if (symptom.kind != Kind::Value) return true;
    const auto output =
        std::ranges::find(draft.program.returns, draft.witness) - draft.program.returns.begin();
    return result.outputs[output].numel() > 0 && result.outputs[output].doubt < Doubt::Unstable;
  }

  Judgement run_on_target(const Case& program, Reference reference) {
    ++best_.runs;
    return judge(program, std::move(reference), target_, options_.judge);
  }

  std::vector<Symptom> symptoms(const Judgement& judgement) const {
    return symptoms_to_keep(judgement, best_.symptom.gap != Gap::None, best_.judgement.gap != Gap::None);
  }

  std::optional<Symptom> shown_by(const Draft& draft, const Judgement& judgement) const {
    for (const Symptom& symptom : symptoms(judgement)) {
      const bool in_witness =
          symptom.gap != Gap::None || name_of_tensor(draft.program, symptom.tensor) == draft.witness;
      if (symptom.is_like(best_.symptom) && in_witness) return symptom;
    }
    return std::nullopt;
  }

  // A swapped-in op that goes wrong with no other statement would keep the symptom and lose the bug.
  bool fails_alone(const Draft& draft) {
    const std::optional<Case> alone = isolated(draft.program, draft.swapped, dialect_);
    if (!alone) return true;
    const auto [entry, added] = fails_alone_.try_emplace(print_case(*alone), false);
    if (added) {
      const Judgement judgement = run_on_target(*alone, evaluate(*alone, dialect_));
      entry->second = std::ranges::any_of(symptoms(judgement), [&](const Symptom& symptom) {
        return symptom.is_wrong_result() || symptom.is_like(best_.symptom);
      });
    }
    return entry->second;
  }

  Target& target_;
  const ReduceOptions& options_;
  Dialect dialect_;
  Reduction best_;
  Draft draft_;  // The same case as best_.program.
  std::unordered_set<std::size_t> tried_;
  std::unordered_map<std::string, bool> fails_alone_;
  bool interrupted_ = false;
};

}  // namespace

void confirm(Reduction& reduction, Target& target, const JudgeOptions& options) {
  Judgement fresh = confirm(reduction.program, reduction.judgement, target, options);
  ++reduction.runs;
  const std::vector<Symptom> symptoms = symptoms_to_keep(fresh, reduction.symptom.gap != Gap::None, true);
  const auto shown = std::ranges::find_if(
      symptoms, [&](const Symptom& symptom) { return symptom.is_like(reduction.symptom); });
  reduction.confirmed = shown != symptoms.end();
  if (!reduction.confirmed) return;
  reduction.symptom = *shown;
  reduction.judgement = std::move(fresh);
}

Reduction reduce(const Case& program, const Judgement& judgement, Target& target,
                 const ReduceOptions& options) {
  const std::vector<Symptom> symptoms = symptoms_to_keep(judgement, options.judge.run.eager_only, true);
  if (symptoms.empty()) return {.program = program, .judgement = judgement};
  Reduction start{
      .program = program, .judgement = judgement, .symptom = options.symptom.value_or(symptoms[0])};
  Reduction result = Driver(start, target, options).run();
  if (!options.confirm) return result;
  confirm(result, target, options.judge);
  if (result.confirmed) return result;

  // The search leaned on what earlier programs left in the worker. If the case itself doesn't, search again
  // with a fresh worker for each candidate.
  start.runs = result.runs;
  confirm(start, target, options.judge);
  if (!start.confirmed) return start;
  ReduceOptions careful = options;
  careful.judge.run.fresh = true;
  return Driver(std::move(start), target, careful).run();
}

}  // namespace conform
