#include "oracle/reducer/search.h"

#include <algorithm>
#include <map>
#include <memory>
#include <unordered_set>

#include "engine/program/case_file.h"
#include "oracle/reducer/agenda.h"
#include "oracle/reducer/editing.h"
#include "oracle/reducer/screening.h"
#include "oracle/verdict/joining.h"
#include "oracle/verdict/pack.h"

namespace conform::reducer {
namespace {

// Passes can undo each other's work in ever new ways, though none is known to.
constexpr int kMostSteps = 20'000;

// A compile takes longer with each statement, so a pack of candidates stops growing at this many.
constexpr int kStatementsInPack = 24;

// Where candidates keep raising for other reasons, a pack only adds its own compile to theirs.
constexpr int kMostSpoiledPacks = 3;

// The chance that an edit succeeds once its pass has had a whole turn.
constexpr double kSecondChance = 0.03;

std::size_t key_of(const Draft& draft) {
  const std::string witness = draft.witness == kNoName ? "" : draft.program.names[draft.witness];
  return std::hash<std::string>{}(print_case(draft.program) + witness);
}

class Search {
 public:
  // With `rounds` it goes round all passes, and otherwise once through those that cut.
  Search(Reduction start, Target& target, const ReduceOptions& options, bool rounds)
      : target_(target),
        options_(options),
        dialect_(target.info().dialect),
        rounds_(rounds),
        best_(std::move(start)),
        screen_(best_, dialect_),
        draft_{.program = single_assignment(best_.program),
               .raises = best_.judgement.execution.failed_statement},
        place_{.pass = rounds                          ? first_polishing_pass()
                       : packs() || draft_.raises >= 0 ? 0
                                                       : 1} {
    draft_.witness = variable_of(draft_.program, best_.difference.tensor);
    draft_.program.notes.clear();  // They may be long, and every candidate is a copy.
    tried_.insert(key_of(draft_));
  }

  // After a success the search goes on from the same place: the edits before it have just failed, and get
  // their next chance when the round comes to them.
  Reduction run() && {
    std::shared_ptr<Agenda> agenda = agenda_of(draft_, place_);
    for (int step = 0; step < kMostSteps && !options_.limit.is_up(); ++step) {
      std::vector<Candidate> candidates = gather(agenda);
      if (candidates.empty()) {
        (rounds_ ? best_.minimal : best_.cut) = true;
        break;
      }
      if (take_one(candidates)) agenda = agenda_of(draft_, place_);
    }
    return std::move(best_);
  }

 private:
  struct Candidate {
    Draft draft;
    Reference reference;
    Agenda::Place place;
    std::vector<std::size_t> keys;  // What it added to `tried_`.
    std::vector<int> path;    // The candidates that it builds on, then itself, by their order of making.
    std::vector<Case> swaps;  // The statements that those have given other ops, each as a case.
  };

  // The edits that are left for a draft, which is the best one or else the candidate `parent`.
  struct Branch {
    std::shared_ptr<Agenda> agenda;
    int parent = -1;
  };

  std::shared_ptr<Agenda> agenda_of(const Draft& draft, Agenda::Place place) const {
    return std::make_shared<Agenda>(draft, dialect_, place,
                                    rounds_ ? place.pass + pass_table().size() : first_polishing_pass() - 1);
  }

  bool packs() const {
    // Where the case raises or dies, each success would spoil its pack.
    return options_.cheap && options_.packs && best_.judgement.side != Side::Static &&
           spoiled_packs_ < kMostSpoiledPacks && shares_a_compile(Analysis(draft_.program, dialect_));
  }

  // A search that judged one candidate at a time would take one way through a tree of successes and failures.
  // These are the candidates that it would most likely meet, with those of the boldest way first.
  std::vector<Candidate> gather(const std::shared_ptr<Agenda>& agenda) {
    std::vector<Candidate> candidates;
    std::multimap<double, Branch, std::greater<>> branches = {{1.0, {agenda}}};
    const int most = packs() ? kStatementsInPack : 1;
    for (int statements = 0; statements < most && !branches.empty();) {
      const auto [chance, branch] = *branches.begin();
      branches.erase(branches.begin());
      std::optional<Candidate> next = next_candidate(*branch.agenda);
      if (!next) continue;
      const int number = static_cast<int>(candidates.size());
      if (branch.parent >= 0) {
        const Candidate& parent = candidates[branch.parent];
        next->path = parent.path;
        next->swaps.insert(next->swaps.end(), parent.swaps.begin(), parent.swaps.end());
      }
      next->path.push_back(number);
      const std::size_t pass = next->place.pass;
      const double success = pass < pass_table().size() ? pass_table()[pass].chance : kSecondChance;
      branches.emplace(chance * (1 - success), branch);
      statements += static_cast<int>(next->draft.program.body.size());
      if (most > 1 && success > 0)
        branches.emplace(chance * success, Branch{agenda_of(next->draft, next->place), number});
      candidates.push_back(std::move(*next));
    }
    std::ranges::sort(candidates, [](const Candidate& a, const Candidate& b) {
      const auto [ours, theirs] = std::ranges::mismatch(a.path, b.path);
      return ours != a.path.end() && (theirs == b.path.end() || *ours < *theirs);
    });
    return candidates;
  }

  std::optional<Candidate> next_candidate(Agenda& agenda) {
    while (std::optional<Draft> draft = agenda.next()) {
      Candidate candidate{.draft = std::move(*draft), .place = agenda.place()};
      // The first pass may move the difference to another tensor, so it has only a first turn.
      if (candidate.draft.program.body.empty() ||
          (candidate.place.pass > 0 && candidate.place.pass % pass_table().size() == 0))
        continue;
      if (!tried_.insert(candidate.keys.emplace_back(key_of(candidate.draft))).second) continue;
      const bool reshapes = pass_table()[candidate.place.pass % pass_table().size()].reshapes;
      std::optional<Reference> reference = screen_.pass(candidate.draft, reshapes);
      if (!reference) continue;
      if (const std::size_t mended = reshapes ? key_of(candidate.draft) : candidate.keys[0];
          mended != candidate.keys[0] && !tried_.insert(candidate.keys.emplace_back(mended)).second)
        continue;
      candidate.reference = std::move(*reference);
      if (const int swapped = std::exchange(candidate.draft.swapped, -1); swapped >= 0) {
        std::optional<Case> alone = isolated(Analysis(candidate.draft.program, dialect_, true), swapped);
        if (!alone) continue;
        candidate.swaps.push_back(std::move(*alone));
      }
      return candidate;
    }
    return std::nullopt;
  }

  // Judges the candidates, and moves on to the first that shows the difference.
  bool take_one(std::vector<Candidate>& candidates) {
    std::vector<std::optional<Judgement>> judgements = judge_all(candidates);
    bool taken = false;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      Candidate& candidate = candidates[i];
      std::optional<Reduction> shown =
          judgements[i] ? shown_by(candidate.draft, *judgements[i]) : std::nullopt;
      if (!judgements[i] || (shown && taken)) {
        for (const std::size_t key : candidate.keys) tried_.erase(key);  // Another way may lead to it again.
      }
      if (!shown || taken ||
          std::ranges::any_of(candidate.swaps, [&](const Case& swap) { return fails(swap); }))
        continue;
      taken = true;
      place_ = candidate.place;
      draft_ = std::move(candidate.draft);
      if (shown->difference.gap == Gap::None)
        draft_.witness = variable_of(draft_.program, shown->difference.tensor);
      shown->runs = best_.runs;
      shown->program.notes = std::move(best_.program.notes);
      best_ = std::move(*shown);
      screen_.update();
    }
    // Judging stops at the first success, which a swap may then have spoiled, or when packs stop paying.
    return taken || std::ranges::count(judgements, false, &std::optional<Judgement>::has_value) > 0;
  }

  // A pack has room for the swaps as well.
  std::vector<std::optional<Judgement>> judge_all(const std::vector<Candidate>& candidates) {
    std::vector<Trial> trials;
    std::map<std::string, std::size_t> swaps;
    trials.reserve(candidates.size());
    for (const Candidate& candidate : candidates)
      trials.push_back({candidate.draft.program, candidate.reference});
    for (const Candidate& candidate : candidates) {
      for (const Case& swap : candidate.swaps) {
        const std::string text = print_case(swap);
        if (candidates.size() > 1 && !swap_fails_.contains(text) && swaps.emplace(text, trials.size()).second)
          trials.push_back({swap, evaluate(swap, dialect_)});
      }
    }
    const auto is_wanted = [&](std::size_t trial, const Judgement& judgement) {
      if (trial < candidates.size() && shown_by(candidates[trial].draft, judgement)) return true;
      return !judgement.execution.compiled.returned() && ++spoiled_packs_ >= kMostSpoiledPacks;
    };
    PackResult result = judge_packed(trials, target_,
                                     {.judge = options_.judge,
                                      .size = static_cast<int>(trials.size()),
                                      .stop = [&] { return options_.limit.is_up(); },
                                      .is_wanted = is_wanted});
    best_.runs += result.compiles;
    for (const auto& [text, trial] : swaps) {
      if (const std::optional<Judgement>& judgement = result.judgements[trial])
        swap_fails_[text] = goes_wrong(*judgement);
    }
    result.judgements.resize(candidates.size());
    return std::move(result.judgements);
  }

  // A divergence with a gap beside it may be the engine's own mistake.
  std::vector<Difference> differences(const Judgement& judgement) const {
    if (best_.difference.gap != Gap::None) return {gap_of(judgement)};
    if ((judgement.gap != Gap::None && best_.judgement.gap == Gap::None) || judgement.warmup > 0) return {};
    return differences_of(judgement);
  }

  bool will_do(const Draft& draft, const Difference& found) const {
    const Difference& kept = best_.difference;
    if (kept.gap != Gap::None) return found.is_like(kept);
    const Symptom symptom = symptom_of(found);
    // One bug raises in many words as its case shrinks.
    if (symptom == Symptom::Raises && options_.to_origin) return symptom_of(kept) == Symptom::Raises;
    if (draft.witness != kNoName)
      return found.is_like(kept) && symptom == symptom_of(kept) &&
             variable_of(draft.program, found.tensor) == draft.witness;
    return found.is_like(kept) ||
           (found.tensor && kept.tensor && is_wrong_result(symptom) && is_wrong_result(symptom_of(kept)));
  }

  std::optional<Reduction> shown_by(const Draft& draft, const Judgement& judgement) const {
    for (const Difference& found : differences(judgement)) {
      if (!will_do(draft, found)) continue;
      Reduction next{draft.program, judgement, found, best_.runs, best_.cut};
      if (!options_.keeps || options_.keeps(next)) return next;
    }
    return std::nullopt;
  }

  bool goes_wrong(const Judgement& judgement) const {
    return std::ranges::any_of(differences(judgement), [&](const Difference& found) {
      return found.is_like(best_.difference) ||
             (best_.difference.gap == Gap::None && is_silent(symptom_of(found)));
    });
  }

  // A swapped-in op that goes wrong with no other statement would keep the difference and lose the bug.
  bool fails(const Case& swap) {
    const auto [entry, added] = swap_fails_.try_emplace(print_case(swap), false);
    if (!added) return entry->second;
    ++best_.runs;
    return entry->second = goes_wrong(judge(swap, target_, options_.judge));
  }

  Target& target_;
  const ReduceOptions& options_;
  const Dialect dialect_;
  const bool rounds_;
  int spoiled_packs_ = 0;
  Reduction best_;
  Screen screen_;
  Draft draft_;  // The same case as best_.program.
  Agenda::Place place_;
  std::unordered_set<std::size_t> tried_;
  std::map<std::string, bool> swap_fails_;
};

}  // namespace

Reduction cut(Reduction start, Target& target, const ReduceOptions& options) {
  const auto metered = target.meter().during(Activity::Reduce);
  start.cut = false;
  return Search(std::move(start), target, options, false).run();
}

Reduction polish(Reduction start, Target& target, const ReduceOptions& options) {
  const auto metered = target.meter().during(Activity::Simplify);
  return Search(std::move(start), target, options, true).run();
}

}  // namespace conform::reducer
