#include "oracle/origin.h"

#include <algorithm>

#include "oracle/flow.h"

namespace conform {
namespace {

bool static_raises(const Symptom& symptom) {
  return symptom.kind == Kind::Legality && symptom.side == Side::Static;
}

// The case one step earlier, returning every tensor that it has by then.
std::optional<Case> earlier(const Case& minimal) {
  Case cut = single_assignment(minimal);
  if (!cut.warmup.empty()) {
    cut.warmup.clear();
  } else if (cut.body.size() > 1) {
    cut.body.pop_back();
  } else {
    return std::nullopt;
  }
  cut.returns = cut.args;
  for (const Statement& statement : cut.body) {
    cut.returns.insert(cut.returns.end(), statement.results.begin(), statement.results.end());
  }
  return cut;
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
  while (!options.out_of_time()) {
    const std::optional<Case> cut = earlier(reduction.program);
    if (!cut) break;
    const Judgement judgement = judge(*cut, target, options.judge);
    const int runs = ++reduction.runs;
    const std::vector<Symptom> symptoms = symptoms_of(judgement);
    const auto wrong = std::ranges::find_if(symptoms, [&](const Symptom& symptom) {
      return symptom.is_wrong_result() || (static_raises(symptom) && static_raises(reduction.symptom));
    });
    if (wrong == symptoms.end() || judgement.gap != Gap::None) break;
    options.symptom = *wrong;
    reduction = reduce(*cut, judgement, target, options);
    reduction.runs += runs;
  }
  return reduction;
}

}  // namespace conform
