#include "oracle/reducer/reducer.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "engine/program/case_file.h"
#include "engine/program/verifier.h"
#include "oracle/verdict/comparison.h"
#include "oracle/verdict/pack.h"
#include "oracle/reducer/agenda.h"
#include "oracle/reducer/editing.h"
#include "oracle/reducer/mending.h"

namespace conform {
namespace {

using reducer::Agenda;
using reducer::Draft;

// Passes can undo each other's work in ever new ways, though none is known to.
constexpr int kMostRounds = 20;
constexpr int kMostSteps = 20'000;

constexpr int kFirstWidth = 4;
constexpr int kDeepest = 8;
constexpr int kMostSpoiledPacks = 2;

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

// A compiler may drop an unused statement with its checks. That is a bug of its own, into which every missing
// check would slide.
bool uses_illegal_result(const Case& program, const Reference& reference) {
  if (reference.status != Reference::Status::Illegal || reference.phase == Step::Phase::Setup) return false;
  return reference.statement >= 0 && uses_results(program, program.body[reference.statement]);
}

// Empty tensors follow rules of their own, and are harder to think about than small ones.
bool makes_empty_tensor(const Case& program, Dialect dialect) {
  const Reference traced = evaluate(program, dialect, {.trace = true});
  return std::ranges::any_of(traced.trace.steps, [](const Step& step) {
    return std::ranges::any_of(step.products,
                               [](const Product& made) { return made.info.layout.numel() == 0; });
  });
}

// The search. It holds the smallest case yet that shows the symptom, and tries each pass's edits on it.
class Driver {
 public:
  Driver(Reduction start, Target& target, const ReduceOptions& options)
      : target_(target), options_(options), dialect_(target.info().dialect), best_(std::move(start)) {
    draft_.program = single_assignment(best_.program);
    draft_.witness = name_of_tensor(draft_.program, best_.symptom.tensor);
    draft_.program.notes.clear();  // They may be long, and every candidate is a copy.
    tried_.insert(key_of(draft_));
    const bool raises = best_.symptom.kind == Kind::Legality && best_.symptom.side == Side::Static;
    if (options.pack && (raises || !best_.judgement.differences.empty())) widest_ = target.info().pack;
    // A candidate that raises spoils its pack, so those are packed only while they fail to.
    first_width_ = raises ? 1 : std::min(kFirstWidth, widest_);
    illegal_is_used_ = uses_illegal_result(draft_.program, best_.judgement.reference);
    has_empty_ = makes_empty_tensor(draft_.program, dialect_);
  }

  Reduction run() && {
    const std::size_t polishing = reducer::first_polishing_pass();
    std::fill_n(chosen_.begin(), polishing, true);
    if (!options_.is_cut) settle({});
    if (!options_.enough || !options_.enough(best_)) {
      // Plainer operands may make a statement needless, and the reverse.
      for (int round = 0; round < kMostRounds; ++round) {
        chosen_.flip();
        if (!settle({.pass = chosen_.front() ? 0 : polishing})) break;
      }
      best_.minimal = !interrupted_;
    }
    return std::move(best_);
  }

 private:
  struct Candidate {
    Draft draft;
    Reference reference;
    Agenda::Place place;
    std::vector<std::size_t> keys;  // What it added to `tried_`.
  };

  // Takes edits until a whole round of the passes gets nowhere. After each, the search goes on from the same
  // place: the edits before it have just failed, and get their next chance when the round comes to them.
  // Says whether it took any.
  bool settle(Agenda::Place place) {
    for (int step = 0; step < kMostSteps; ++step) {
      Agenda agenda(draft_, dialect_, chosen_, place);
      std::optional<Agenda::Place> taken;
      // A success wastes the rest of its pack, so packs start small and grow while candidates fail.
      for (int width = first_width_; !taken; width = std::min(2 * width, widest_)) {
        std::vector<Candidate> candidates = gather(agenda, width);
        interrupted_ = interrupted_ || (!candidates.empty() && options_.out_of_time());
        if (candidates.empty() || interrupted_) return step > 0;
        taken = take_one(std::move(candidates));
      }
      place = *taken;
    }
    return true;
  }

  // The boldest first. Most polishing edits succeed, so the first of them is followed up as if it had.
  std::vector<Candidate> gather(Agenda& agenda, int width) {
    std::vector<Candidate> candidates;
    while (std::ssize(candidates) < width) {
      std::optional<Candidate> next = next_candidate(agenda);
      if (!next) break;
      candidates.push_back(std::move(*next));
    }
    const bool polishes = first_width_ > 1 && chosen_.back();
    for (int depth = 1; polishes && depth < std::min(kDeepest, widest_ - width) && !candidates.empty();
         ++depth) {
      Agenda onward(candidates.front().draft, dialect_, chosen_, candidates.front().place);
      std::optional<Candidate> next = next_candidate(onward);
      if (!next) break;
      candidates.insert(candidates.begin(), std::move(*next));
    }
    return candidates;
  }

  std::optional<Candidate> next_candidate(Agenda& agenda) {
    while (std::optional<Draft> draft = agenda.next()) {
      Candidate candidate{.draft = std::move(*draft), .place = agenda.place()};
      if (screen(candidate)) return candidate;
    }
    return std::nullopt;
  }

  // Judges the candidates, and moves on to the first that shows the symptom.
  std::optional<Agenda::Place> take_one(std::vector<Candidate> candidates) {
    std::vector<Trial> trials;
    trials.reserve(candidates.size());
    for (Candidate& next : candidates) trials.push_back({next.draft.program, std::move(next.reference)});
    PackResult result = judge_packed(trials, target_,
                                     {.judge = options_.judge,
                                      .size = widest_,
                                      .stop = [&] { return interrupted_ = options_.out_of_time(); },
                                      .predict = false});
    best_.runs += result.compiles;
    // Where many candidates raise, a pack only adds its own compile to theirs.
    if (trials.size() > 1 && result.compiles >= std::ssize(trials) && ++spoiled_packs_ == kMostSpoiledPacks)
      first_width_ = widest_ = 1;

    std::optional<Agenda::Place> taken;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      Candidate& candidate = candidates[i];
      std::optional<Judgement>& judgement = result.judgements[i];
      const std::optional<Symptom> shown = judgement ? shown_by(candidate.draft, *judgement) : std::nullopt;
      if (shown && taken) forget(candidate);  // Another way may lead to it again.
      if (!shown || taken || (candidate.draft.swapped >= 0 && fails_alone(candidate.draft))) continue;
      taken = candidate.place;
      draft_ = std::move(candidate.draft);
      draft_.swapped = -1;
      has_empty_ = has_empty_ && makes_empty_tensor(draft_.program, dialect_);
      std::string notes = std::move(best_.program.notes);
      best_.program = draft_.program;
      best_.program.notes = std::move(notes);
      best_.judgement = std::move(*judgement);
      best_.symptom = *shown;
    }
    return taken;
  }

  static std::size_t key_of(const Draft& draft) {
    const std::string witness = draft.witness == kNoName ? "" : draft.program.names[draft.witness];
    return std::hash<std::string>{}(print_case(draft.program) + witness);
  }

  bool is_new(Candidate& candidate) {
    return tried_.insert(candidate.keys.emplace_back(key_of(candidate.draft))).second;
  }

  void forget(const Candidate& candidate) {
    for (const std::size_t key : candidate.keys) tried_.erase(key);
  }

  // Whether the candidate is worth a run on the target. If so, it has the engine's result.
  bool screen(Candidate& candidate) {
    Draft& draft = candidate.draft;
    if (!has_witness(draft) || verify(draft.program) || !is_new(candidate)) return false;
    Reference& reference = candidate.reference = evaluate(draft.program, dialect_);
    if (reducer::pass_table()[candidate.place.pass].reshapes && !ends_alike(reference)) {
      reducer::mend(draft.program, reference, dialect_,
                    [&](const Reference& result) { return ends_alike(result); });
      if (!is_new(candidate)) return false;
    }
    return ends_alike(reference) && could_show(draft, reference) &&
           (!illegal_is_used_ || uses_illegal_result(draft.program, reference)) &&
           (has_empty_ || !makes_empty_tensor(draft.program, dialect_));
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
      if (!symptom.is_like(best_.symptom) || !in_witness) continue;
      if (!options_.keeps || options_.keeps(draft.program, judgement, symptom)) return symptom;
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
  std::vector<bool> chosen_ = std::vector<bool>(reducer::pass_table().size());
  int spoiled_packs_ = 0;
  int first_width_ = 1;
  int widest_ = 1;
  bool illegal_is_used_ = false;
  bool has_empty_ = false;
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
  careful.judge.run.shortcuts = false;
  careful.pack = false;
  return Driver(std::move(start), target, careful).run();
}

}  // namespace conform
