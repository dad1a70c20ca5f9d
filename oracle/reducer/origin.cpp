#include "oracle/reducer/origin.h"

#include <algorithm>

#include "engine/eager/analysis.h"
#include "oracle/reducer/editing.h"
#include "oracle/reducer/search.h"
#include "oracle/verdict/pack.h"

namespace conform {
namespace {

// The case without what may only report or repeat the damage, the least change first.
std::vector<Case> earlier(const Case& minimal) {
  std::vector<Case> cuts;
  Case cut = single_assignment(minimal);
  const auto is_input = [&](NameId name) { return std::ranges::count(cut.inputs, name, &Input::name) > 0; };
  if (Case silent = cut; std::erase_if(silent.returns, is_input) > 0) cuts.push_back(std::move(silent));
  if (has_gradients(cut)) {
    reducer::drop_gradients(cut);  // Backward may only show a wrong value that forward has saved.
  } else if (!cut.warmup.empty()) {
    cut.warmup.clear();
    cuts.push_back(cut);  // Returning more, as below, can cure a bug that needs an unused result.
  } else if (cut.body.size() > 1) {
    cut.body.pop_back();
  } else {
    return cuts;
  }
  cut.returns = cut.args;
  for (const Statement& statement : cut.body) {
    cut.returns.insert(cut.returns.end(), statement.results.begin(), statement.results.end());
  }
  cuts.push_back(std::move(cut));
  return cuts;
}

bool may_be_a_consequence(const Difference& difference) {
  const Symptom symptom = symptom_of(difference);
  return is_silent(symptom) || symptom == Symptom::Raises ||
         (symptom == Symptom::Crash && difference.side == Side::Static);
}

// Says whether there was damage in an earlier case, which is then cut, and takes this one's place.
bool step_back(Reduction& reduction, Target& target, const ReduceOptions& options) {
  std::vector<Trial> trials;
  for (Case& program : earlier(reduction.program)) {
    reducer::prune(program);
    trials.push_back({program, evaluate(program, target.info().dialect)});
  }
  const Symptom symptom = symptom_of(reduction.difference);
  const bool raises = symptom == Symptom::Raises;
  const bool returns = is_silent(symptom);
  const PackResult result = judge_packed(
      trials, target, {.judge = options.judge, .size = options.cheap && returns ? target.info().pack : 1});
  reduction.runs += result.compiles;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const std::optional<Judgement>& judgement = result.judgements[i];
    if (!judgement || judgement->gap != Gap::None) continue;
    for (const Difference& found : differences_of(*judgement)) {
      if (!is_wrong_result(symptom_of(found)) && !(raises && symptom_of(found) == Symptom::Raises)) continue;
      Reduction next{trials[i].program, *judgement, found, reduction.runs};
      // An error after any wrong result is taken for its consequence, and so is anything after a wrong shape.
      const bool misleads = found.kind == Kind::Shape || found.kind == Kind::DType;
      if (returns && !misleads && options.keeps && !options.keeps(next)) continue;
      reduction = reducer::cut(std::move(next), target, options);
      return true;
    }
  }
  return false;
}

}  // namespace

Reduction trace_to_origin(Reduction reduction, Target& target, const ReduceOptions& options) {
  Reduction weightiest = reduction;
  weightiest.difference = differences_of(reduction.judgement)[0];
  if (reduction.difference.kind == Kind::Alias && is_wrong_result(symptom_of(weightiest.difference)) &&
      (!options.keeps || options.keeps(weightiest)))
    reduction = reducer::cut(std::move(weightiest), target, options);
  while (may_be_a_consequence(reduction.difference)) {
    if (options.limit.is_up() || !step_back(reduction, target, options)) break;
  }
  return reduction;
}

}  // namespace conform
