#include "oracle/reducer/origin.h"

#include <algorithm>

#include "engine/eager/analysis.h"
#include "oracle/reducer/editing.h"
#include "oracle/reducer/search.h"
#include "oracle/verdict/pack.h"

namespace conform {
namespace {

Case returning_everything(Case program) {
  program.returns = program.args;
  for (const Statement& statement : program.body)
    program.returns.insert(program.returns.end(), statement.results.begin(), statement.results.end());
  return program;
}

// Variants of the case without the parts that may only expose or repeat an earlier bug, the smallest change
// first.
std::vector<Case> earlier_variants(const Case& minimal, bool fails) {
  std::vector<Case> variants;
  Case variant = single_assignment(minimal);
  const auto is_input = [&](NameId name) {
    return std::ranges::count(variant.inputs, name, &Input::name) > 0;
  };
  if (Case without_inputs = variant; std::erase_if(without_inputs.returns, is_input) > 0)
    variants.push_back(std::move(without_inputs));
  // A construct may only change how a bug shows. Under `try`, for example, a missing error gives a wrong
  // result.
  for (const Construct construct : {Construct::Exceptions, Construct::Transforms}) {
    if (record_of(construct).is_in(variant)) record_of(construct).remove(variants.emplace_back(variant));
  }
  if (has_gradients(variant) && fails && variant.body.size() > 1) {
    // The last op may fail only because an earlier one got `requires_grad` of its operand wrong.
    Case shorter = variant;
    shorter.body.pop_back();
    shorter.backward = false;
    variants.push_back(returning_everything(std::move(shorter)));
  }
  if (has_gradients(variant)) {
    // The backward pass may only expose a wrong value that the forward pass saved.
    drop_gradients(variant);
  } else if (!variant.warmup.empty()) {
    variant.warmup.clear();
    // Returning more results, as below, can hide a bug that needs an unused result.
    variants.push_back(variant);
  } else if (variant.body.size() > 1) {
    variant.body.pop_back();
  } else {
    return variants;
  }
  variants.push_back(returning_everything(std::move(variant)));
  return variants;
}

bool may_be_a_consequence(const Difference& difference) {
  const Symptom symptom = symptom_of(difference);
  return is_silent(symptom) || symptom == Symptom::Raises ||
         (symptom == Symptom::Crash && difference.side == Side::Static);
}

bool is_about_needing_gradient(const Difference& found, const Execution& execution) {
  return symptom_of(found) == Symptom::Autograd && found.tensor &&
         (execution.eager.autograd_of(*found.tensor) == Autograd::NoGradient ||
          execution.compiled.autograd_of(*found.tensor) == Autograd::NoGradient);
}

// If one of the earlier variants goes wrong, reduces it, replaces `reduction` with it and returns true.
bool step_back(Reduction& reduction, Target& target, const ReduceOptions& options) {
  const Symptom symptom = symptom_of(reduction.difference);
  const bool raises = symptom == Symptom::Raises;
  const bool returns = is_silent(symptom);
  std::vector<Trial> trials;
  for (Case& program : earlier_variants(reduction.program, !returns)) {
    reducer::prune(program);
    trials.push_back({program, evaluate(program, target.info().dialect)});
  }
  const PackResult result = judge_packed(
      trials, target, {.judge = options.judge, .size = options.fast && returns ? target.info().pack : 1});
  reduction.runs += result.compiles;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const std::optional<Judgement>& judgement = result.judgements[i];
    if (!judgement || judgement->mismatch != ReferenceMismatch::None) continue;
    for (const Difference& found : differences_of(*judgement)) {
      const bool misses_error =
          symptom_of(found) == Symptom::Accepted && record_of(Construct::Exceptions).is_in(reduction.program);
      if (!is_wrong_result(symptom_of(found)) && !(raises && symptom_of(found) == Symptom::Raises) &&
          !misses_error && (returns || !is_about_needing_gradient(found, judgement->execution)))
        continue;
      Reduction next{trials[i].program, *judgement, found, reduction.runs};
      // An error is assumed to be a consequence of any earlier wrong result. So is any difference after a
      // wrong shape or dtype.
      const bool misleads = found.kind == Kind::Shape || found.kind == Kind::DType || misses_error;
      if (returns && !misleads && options.accepts && !options.accepts(next)) continue;
      reduction = reducer::remove_statements(std::move(next), target, options);
      return true;
    }
  }
  return false;
}

}  // namespace

Reduction trace_to_origin(Reduction reduction, Target& target, const ReduceOptions& options) {
  Reduction most_severe = reduction;
  most_severe.difference = differences_of(reduction.judgement)[0];
  if (reduction.difference.kind == Kind::Alias && is_wrong_result(symptom_of(most_severe.difference)) &&
      (!options.accepts || options.accepts(most_severe)))
    reduction = reducer::remove_statements(std::move(most_severe), target, options);
  while (may_be_a_consequence(reduction.difference)) {
    if (options.limit.is_up() || !step_back(reduction, target, options)) break;
  }
  return reduction;
}

}  // namespace conform
