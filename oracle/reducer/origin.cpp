#include "oracle/reducer/origin.h"

#include <algorithm>

#include "engine/eager/analysis.h"

namespace conform {
namespace {

bool static_raises(const Symptom& symptom) {
  return symptom.kind == Kind::Legality && symptom.side == Side::Static;
}

// The case without what may only report or repeat the damage, the least change first.
std::vector<Case> earlier(const Case& minimal) {
  std::vector<Case> cuts;
  Case cut = single_assignment(minimal);
  const auto is_input = [&](NameId name) { return std::ranges::count(cut.inputs, name, &Input::name) > 0; };
  if (Case silent = cut; std::erase_if(silent.returns, is_input) > 0) cuts.push_back(std::move(silent));
  if (!cut.warmup.empty()) {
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

// Says whether there was damage in an earlier case, whose reduction then takes this one's place.
bool step_back(Reduction& reduction, Target& target, ReduceOptions options) {
  for (const Case& cut : earlier(reduction.program)) {
    const Judgement judgement = judge(cut, target, options.judge);
    const int runs = ++reduction.runs;
    const std::vector<Symptom> symptoms = symptoms_of(judgement);
    const auto wrong = std::ranges::find_if(symptoms, [&](const Symptom& symptom) {
      return symptom.is_wrong_result() || (static_raises(symptom) && static_raises(reduction.symptom));
    });
    if (wrong == symptoms.end() || judgement.gap != Gap::None) continue;
    options.symptom = *wrong;
    reduction = reduce(cut, judgement, target, options);
    reduction.runs += runs;
    return true;
  }
  return false;
}

}  // namespace

Reduction trace_to_origin(Reduction reduction, Target& target, ReduceOptions options) {
  options.confirm = false;
  if (reduction.symptom.kind == Kind::Alias && symptoms_of(reduction.judgement)[0].is_wrong_result()) {
    const int runs = reduction.runs;
    options.symptom.reset();
    reduction = reduce(reduction.program, reduction.judgement, target, options);
    reduction.runs += runs;
  }
  while (!options.out_of_time() && step_back(reduction, target, options)) {
  }
  return reduction;
}

}  // namespace conform
