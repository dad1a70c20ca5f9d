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

// Guards against passes that undo each other's edits forever. None is known to do so.
constexpr int kMostSteps = 20'000;

// Compile time grows with the number of statements, so a pack of candidates stops growing at this many.
constexpr int kStatementsInPack = 24;

// If candidates keep raising for other reasons, each is recompiled alone and packing only adds a compile.
// Packing stops after this many failures.
constexpr int kMostFailedPacks = 3;

// The assumed success rate of a pass's edits after the first round.
constexpr double kLaterRoundSuccessRate = 0.03;

std::size_t key_of(const Draft& draft) {
  const std::string witness = draft.witness == kNoName ? "" : draft.program.names[draft.witness];
  return std::hash<std::string>{}(print_case(draft.program) + witness);
}

class Search {
 public:
  // With `rounds` it repeats all passes. Otherwise it runs the passes of the removal phase once.
  Search(Reduction start, Target& target, const ReduceOptions& options, bool rounds)
      : target_(target),
        options_(options),
        dialect_(target.info().dialect),
        rounds_(rounds),
        best_(std::move(start)),
        screen_(best_, dialect_),
        draft_{.program = single_assignment(best_.program),
               .raises = best_.judgement.execution.failed_statement},
        place_{.pass = rounds                          ? first_simplifying_pass()
                       : packs() || draft_.raises >= 0 ? 0
                                                       : 1} {
    draft_.witness = variable_of(draft_.program, best_.difference.tensor);
    draft_.program.notes.clear();  // They may be long, and every candidate is a copy.
    tried_.insert(key_of(draft_));
  }

  // After a success the search continues from the same place. The earlier edits have just failed, and are
  // tried again in the next round.
  Reduction run() && {
    std::shared_ptr<Agenda> agenda = agenda_of(draft_, place_);
    for (int step = 0; step < kMostSteps && !options_.limit.is_up(); ++step) {
      std::vector<Candidate> candidates = gather(agenda);
      if (candidates.empty()) {
        (rounds_ ? best_.minimal : best_.removal_done) = true;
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
    std::vector<int> path;          // The numbers of the candidates that it builds on, and then its own.
    std::vector<Case> swaps;  // Each statement whose op was replaced along that path, as a case of its own.
  };

  // The remaining edits of one draft: the candidate `parent`, or the best draft if `parent` is -1.
  struct Branch {
    std::shared_ptr<Agenda> agenda;
    int parent = -1;
  };

  std::shared_ptr<Agenda> agenda_of(const Draft& draft, Agenda::Place place) const {
    return std::make_shared<Agenda>(
        draft, dialect_, place, rounds_ ? place.pass + pass_table().size() : first_simplifying_pass() - 1);
  }

  bool packs() const {
    // If the compiled case raises or crashes, every successful candidate would make its pack fail.
    return options_.fast && options_.packs && best_.judgement.side != Side::Static &&
           failed_packs_ < kMostFailedPacks && can_be_packed(Analysis(draft_.program, dialect_));
  }

  // Chooses the candidates of one pack. Judging one candidate at a time would follow one path through a tree
  // of successes and failures. This picks the candidates that are most likely to be on that path, and sorts
  // them so that the one that assumes the most successes comes first.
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
      const double success =
          pass < pass_table().size() ? pass_table()[pass].success_rate : kLaterRoundSuccessRate;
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
      // The first pass may move the difference to another tensor, so it runs only in the first round.
      if (candidate.draft.program.body.empty() ||
          (candidate.place.pass > 0 && candidate.place.pass % pass_table().size() == 0))
        continue;
      if (!tried_.insert(candidate.keys.emplace_back(key_of(candidate.draft))).second) continue;
      const bool changes_shapes = pass_table()[candidate.place.pass % pass_table().size()].changes_shapes;
      std::optional<Reference> reference = screen_.pass(candidate.draft, changes_shapes);
      if (!reference) continue;
      if (const std::size_t repaired = changes_shapes ? key_of(candidate.draft) : candidate.keys[0];
          repaired != candidate.keys[0] && !tried_.insert(candidate.keys.emplace_back(repaired)).second)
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

  // Judges the candidates, and makes the first one that shows the difference the best draft. Returns whether
  // the agenda has to be rebuilt.
  bool take_one(std::vector<Candidate>& candidates) {
    std::vector<std::optional<Judgement>> judgements = judge_all(candidates);
    bool taken = false;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      Candidate& candidate = candidates[i];
      std::optional<Reduction> shown =
          judgements[i] ? reduction_if_reproduced(candidate.draft, *judgements[i]) : std::nullopt;
      if (!judgements[i] || (shown && taken)) {
        for (const std::size_t key : candidate.keys) tried_.erase(key);  // It may be proposed again later.
      }
      if (!shown || taken ||
          std::ranges::any_of(candidate.swaps, [&](const Case& swap) { return fails_alone(swap); }))
        continue;
      taken = true;
      place_ = candidate.place;
      draft_ = std::move(candidate.draft);
      if (shown->difference.mismatch == ReferenceMismatch::None)
        draft_.witness = variable_of(draft_.program, shown->difference.tensor);
      shown->runs = best_.runs;
      shown->program.notes = std::move(best_.program.notes);
      best_ = std::move(*shown);
      screen_.update();
    }
    // Some candidates may be unjudged, because judging stops at the first success (which a failing swap may
    // then disqualify) and when too many packs fail. Those have to be proposed again.
    return taken || std::ranges::count(judgements, false, &std::optional<Judgement>::has_value) > 0;
  }

  // The swapped statements are judged in the same pack as the candidates.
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
      if (trial < candidates.size() && reduction_if_reproduced(candidates[trial].draft, judgement))
        return true;
      return !judgement.execution.compiled.returned() && ++failed_packs_ >= kMostFailedPacks;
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

  // A divergence that comes with a new reference mismatch is ignored, since the engine may be wrong about the
  // candidate.
  std::vector<Difference> differences(const Judgement& judgement) const {
    if (best_.difference.mismatch != ReferenceMismatch::None) return {mismatch_of(judgement)};
    if ((judgement.mismatch != ReferenceMismatch::None &&
         best_.judgement.mismatch == ReferenceMismatch::None) ||
        judgement.warmup > 0)
      return {};
    return differences_of(judgement);
  }

  bool counts_as_same_difference(const Draft& draft, const Difference& found) const {
    const Difference& kept = best_.difference;
    if (kept.mismatch != ReferenceMismatch::None) return found.is_like(kept);
    const Symptom symptom = symptom_of(found);
    // The error message of one bug often changes as its case shrinks.
    if (symptom == Symptom::Raises && options_.to_origin) return symptom_of(kept) == Symptom::Raises;
    if (draft.witness != kNoName)
      return found.is_like(kept) && symptom == symptom_of(kept) &&
             variable_of(draft.program, found.tensor) == draft.witness;
    return found.is_like(kept) ||
           (found.tensor && kept.tensor && is_wrong_result(symptom) && is_wrong_result(symptom_of(kept)));
  }

  std::optional<Reduction> reduction_if_reproduced(const Draft& draft, const Judgement& judgement) const {
    for (const Difference& found : differences(judgement)) {
      if (!counts_as_same_difference(draft, found)) continue;
      Reduction next{draft.program, judgement, found, best_.runs, best_.removal_done};
      if (!options_.accepts || options_.accepts(next)) return next;
    }
    return std::nullopt;
  }

  bool goes_wrong(const Judgement& judgement) const {
    return std::ranges::any_of(differences(judgement), [&](const Difference& found) {
      return found.is_like(best_.difference) ||
             (best_.difference.mismatch == ReferenceMismatch::None && is_silent(symptom_of(found)));
    });
  }

  // Whether a swapped-in statement goes wrong by itself. Such a swap would keep the difference but replace
  // the bug with another one.
  bool fails_alone(const Case& swap) {
    const auto [entry, added] = swap_fails_.try_emplace(print_case(swap), false);
    if (!added) return entry->second;
    ++best_.runs;
    return entry->second = goes_wrong(judge(swap, target_, options_.judge));
  }

  Target& target_;
  const ReduceOptions& options_;
  const Dialect dialect_;
  const bool rounds_;
  int failed_packs_ = 0;
  Reduction best_;
  Screen screen_;
  Draft draft_;  // The same case as best_.program.
  Agenda::Place place_;
  std::unordered_set<std::size_t> tried_;
  std::map<std::string, bool> swap_fails_;
};

}  // namespace

Reduction remove_statements(Reduction start, Target& target, const ReduceOptions& options) {
  const auto metered = target.meter().during(Activity::Reduce);
  start.removal_done = false;
  return Search(std::move(start), target, options, false).run();
}

Reduction simplify(Reduction start, Target& target, const ReduceOptions& options) {
  const auto metered = target.meter().during(Activity::Simplify);
  return Search(std::move(start), target, options, true).run();
}

}  // namespace conform::reducer
