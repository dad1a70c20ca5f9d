#include "oracle/causes/inquiry.h"

#include "oracle/causes/blame.h"
#include "oracle/causes/diagnosis.h"
#include "oracle/causes/models.h"
#include "oracle/origin.h"
#include "oracle/reducer/swaps.h"

namespace conform {
namespace {

// Gives false if the case doesn't show its symptom in a compile of its own.
bool choose_stage(Reduction& reduction, Target& target, ReduceOptions& limits, bool cheap) {
  if (reduction.symptom.kind == Kind::Timeout) return true;
  if (cheap) limits.judge.run.stage = earliest_stage(reduction, target, limits.judge);
  const bool has_run = cheap && limits.judge.run.stage != target.info().stage;
  return has_run || target.info().pack == 1 || shows_again(reduction, target, limits.judge);
}

// The reducer leaves a lone statement its op, as another might have another bug. A model tells if it has.
void choose_plainest_op(Reduction& minimal, const Cause& cause, Target& target, ReduceOptions limits) {
  if (statement_count(minimal.program) != 1 || !cause.is_its_model() || !minimal.symptom.is_wrong_result())
    return;
  const Dialect dialect = target.info().dialect;
  reducer::Draft draft{minimal.program};
  const Flow flow(minimal.program, dialect);
  const std::vector<Statement> swaps =
      reducer::plain_swaps(draft.program.body[0], flow.action(0), draft.program.names, true);
  if (swaps.empty()) return;
  reducer::swap_in(draft, flow, 0, swaps[0]);
  const Judgement judgement = judge(draft.program, target, limits.judge);
  const int runs = ++minimal.runs;
  if (judgement.verdict != Verdict::Diverge ||
      !Prediction(draft.program, dialect, {cause.model}).explains_all(judgement))
    return;
  limits.symptom.reset();
  limits.enough = nullptr;
  Reduction plainest = reduce(draft.program, judgement, target, limits);
  plainest.runs += runs;
  if (plainest.minimal) minimal = std::move(plainest);
}

}  // namespace

Inquiry inquire(const Reduction& start, Target& target, const Catalog& catalog,
                const InquiryOptions& options) {
  using End = Inquiry::End;
  ReduceOptions limits = options.limits;
  limits.symptom = start.symptom;
  limits.confirm = false;
  limits.pack = limits.judge.run.shortcuts = options.cheap;
  Reduction whole = start;
  if (!choose_stage(whole, target, limits, options.cheap)) return {End::Vanished, std::move(whole)};

  std::string repeats;
  limits.enough = [&](const Reduction& cut) {
    const auto found =
        catalog.attribute(Study(cut.program, target.info().dialect), cut.judgement, cut.symptom);
    if (found && !(options.wants && options.wants(found->id, cut))) repeats = found->id;
    return !repeats.empty();
  };
  // A bug behind a common one would otherwise be reduced to that.
  if (!catalog.is_modelled(whole.program, whole.judgement, whole.symptom)) {
    limits.keeps = [&](const Case& program, const Judgement& judgement, const Symptom& symptom) {
      return !catalog.is_modelled(program, judgement, symptom);
    };
  }
  Reduction minimal = reduce(whole.program, whole.judgement, target, limits);
  minimal.runs += whole.runs;
  limits.keeps = nullptr;
  if (repeats.empty()) minimal = trace_to_origin(std::move(minimal), target, limits);
  if (!repeats.empty()) return {End::Repeat, std::move(minimal), {.id = repeats}};
  if (!minimal.minimal && minimal.symptom.kind != Kind::Timeout)
    return {End::Interrupted, std::move(minimal)};
  if (limits.pack && target.info().pack > 1 && !shows_again(minimal, target, limits.judge))
    return {End::Vanished, std::move(minimal)};

  DiagnosisOptions diagnosis{.limits = limits, .blame = options.blame, .generalize = options.generalize};
  if (options.models) {
    diagnosis.models = models_for(target.info());
    diagnosis.found = catalog.models();
  }
  Cause cause = diagnose(minimal, target, diagnosis);
  // Half a diagnosis would pass for another cause.
  const bool cut_short = limits.out_of_time() && minimal.symptom.kind != Kind::Timeout;
  if (!catalog.find(cause)) choose_plainest_op(minimal, cause, target, limits);
  return {cut_short ? End::Interrupted : End::Diagnosed, std::move(minimal), std::move(cause)};
}

}  // namespace conform
