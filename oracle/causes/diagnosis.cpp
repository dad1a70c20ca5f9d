#include "oracle/causes/diagnosis.h"

#include <algorithm>

#include "engine/compiler/passes.h"
#include "oracle/causes/blame.h"
#include "oracle/causes/models.h"
#include "oracle/causes/study.h"
#include "oracle/causes/variations.h"
#include "oracle/signature.h"

namespace conform {
namespace {

// A longer case is not minimal, and its variations would be many.
constexpr std::size_t kLongestVaried = 8;

std::vector<Experiment> experiment_on(const Case& program, Reduction& minimal, Target& target,
                                      const DiagnosisOptions& options) {
  if (program.body.size() > kLongestVaried || minimal.symptom.kind == Kind::Timeout) return {};
  std::vector<Variation> variations =
      variations_of(program, minimal.judgement.reference, target.info().dialect);
  // The check that is missing identifies the bug, and each illegal program takes a compile of its own.
  if (!options.generalize || minimal.symptom.is_illegal_accepted())
    std::erase_if(variations,
                  [](const Variation& variation) { return variation.step != Variation::kOtherData; });
  std::vector<Trial> trials;
  trials.reserve(variations.size());
  for (Variation& variation : variations) trials.push_back(std::move(variation.trial));

  const bool packs = options.limits.pack && !minimal.judgement.differences.empty();
  PackResult result = judge_packed(
      trials, target, {.judge = options.limits.judge, .size = packs ? target.info().pack : 1, .stop = [&] {
                         return options.limits.out_of_time();
                       }});
  minimal.runs += result.compiles;
  std::vector<Experiment> experiments;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    std::optional<Judgement>& judgement = result.judgements[i];
    if (!judgement || judgement->gap != Gap::None || judgement->verdict > Verdict::Diverge) continue;
    experiments.push_back({std::move(trials[i].program), variations[i].step, std::move(*judgement)});
  }
  return experiments;
}

bool is_explained(const Experiment& experiment, Dialect dialect, const std::vector<std::string>& faults) {
  const Symptom symptom = symptoms_of(experiment.judgement)[0];
  return !explaining_fault(experiment.program, dialect, experiment.judgement, symptom, faults).empty();
}

// Where the blamed pass is one that the model has too, the model has to need it as well.
bool fits_the_blame(const Cause& cause, const Reduction& minimal, Dialect dialect,
                    const std::vector<std::string>& faults) {
  return std::ranges::none_of(pass_table(), [&](const Pass& pass) {
    return cause.stage.empty() && has_word(cause.passes, pass.name) &&
           Prediction(minimal.program, dialect, faults, {std::string(pass.name)})
               .explains(minimal.judgement, minimal.symptom);
  });
}

// Several faults may predict so small a case. The best one also predicts what became of its variations.
void choose_model(Cause& cause, const Case& program, const Reduction& minimal, Dialect dialect,
                  const std::vector<Experiment>& experiments, const DiagnosisOptions& options) {
  int best = -1;
  bool coincidence = false;
  for (const std::string& fault : options.models) {
    const Prediction prediction(program, dialect, {fault});
    if (!prediction.explains(minimal.judgement, minimal.symptom) ||
        !fits_the_blame(cause, minimal, dialect, {fault}))
      continue;
    int score = prediction.explains_all(minimal.judgement) ? 3 : 0;
    score += std::ranges::count(options.found, fault) > 0 ? 1 : 0;
    TrackRecord record;
    int misses = 0;
    bool holds_for_other_data = true;
    for (const Experiment& experiment : experiments) {
      const Prediction varied(experiment.program, dialect, {fault});
      score += varied.explains_all(experiment.judgement) ? 2 : 0;
      if (varied.diverges_from(experiment.judgement.reference)) record.add(experiment.diverges());
      if (experiment.diverges() && !is_explained(experiment, dialect, options.models)) ++misses;
      if (experiment.step == Variation::kOtherData && experiment.diverges())
        holds_for_other_data =
            std::ranges::any_of(symptoms_of(experiment.judgement), [&](const Symptom& symptom) {
              return symptom.is_wrong_result() == minimal.symptom.is_wrong_result() &&
                     varied.explains(experiment.judgement, symptom);
            });
    }
    coincidence = coincidence || !holds_for_other_data;
    if (!holds_for_other_data || score <= best) continue;
    best = score;
    cause.model = fault;
    cause.model_record = record;
    cause.model_is_complete = 5 * misses <= record.forecasts;
  }
  if (!cause.model.empty() || coincidence) return;

  // It may take two bugs together, one of which has not been seen alone yet.
  cause.model = explaining_fault(program, dialect, minimal.judgement, minimal.symptom, options.found);
  for (auto fault = options.models.begin(); fault != options.models.end() && cause.model.empty(); ++fault) {
    std::vector<std::string> faults = options.found;
    faults.push_back(*fault);
    if (Prediction(program, dialect, faults).explains_all(minimal.judgement) &&
        fits_the_blame(cause, minimal, dialect, faults))
      cause.model = explaining_fault(program, dialect, minimal.judgement, minimal.symptom, faults);
  }
}

// A swapped-in op may bring a bug of its own, which says nothing of this one.
bool survives(const Cause& cause, const Experiment& experiment, Dialect dialect,
              const DiagnosisOptions& options) {
  const std::vector<Symptom> symptoms = symptoms_of(experiment.judgement);
  if (!cause.model.empty() && !symptoms.empty() &&
      Prediction(experiment.program, dialect, {cause.model}).explains(experiment.judgement, symptoms[0])) {
    return true;
  }
  return std::ranges::any_of(symptoms, [&](const Symptom& symptom) {
    if ((symptom.kind == Kind::Crash) != (cause.showings[0].symptom == "crash")) return false;
    return explaining_fault(experiment.program, dialect, experiment.judgement, symptom, options.found)
        .empty();
  });
}

// An op becomes a wildcard if the bug survives at least two of its swaps, and half of them.
void generalize(Cause& cause, Dialect dialect, const std::vector<Experiment>& experiments,
                const DiagnosisOptions& options) {
  std::vector<Pattern::Step>& steps = cause.showings[0].pattern.steps;
  for (int at = 0; at < std::ssize(steps); ++at) {
    int swaps = 0;
    int survived = 0;
    Words traits = steps[at].traits;
    for (const Experiment& experiment : experiments) {
      swaps += experiment.step == at ? 1 : 0;
      if ((experiment.step != at && experiment.step >= 0) || !survives(cause, experiment, dialect, options))
        continue;
      survived += experiment.step == at ? 1 : 0;
      const Pattern varied = Study(experiment.program, dialect).sketch;
      add_word(steps[at].ops, varied.steps[at].ops[0]);
      traits = common_words(traits, varied.steps[at].traits);
      add_word(cause.seen_with, called_name(experiment.program.body[at]));
    }
    steps[at].traits = std::move(traits);
    if (survived >= 2 && 2 * survived >= swaps) steps[at].ops.clear();
  }
}

}  // namespace

Diagnosis::Diagnosis(Reduction& cut, Target& target, DiagnosisOptions options)
    : options_(std::move(options)), dialect_(target.info().dialect), stage_(target.info().stage) {
  if (options_.blame && cut.symptom.kind != Kind::Timeout) {
    options_.limits.judge.run.stage = stage_ = earliest_stage(cut, target, options_.limits.judge);
    if (!cut.symptom.is_illegal_accepted()) passes_ = blamed_passes(cut, target, options_.limits);
  }
  update(cut, target);
}

void Diagnosis::update(Reduction& polished, Target& target) {
  std::vector<const Op*> ops;
  ops.reserve(polished.program.body.size());
  for (const Statement& statement : polished.program.body) ops.push_back(statement.op);
  // Few swaps fit odd shapes, so they are tried again wherever they can share a compile.
  if (ops == ops_ && polished.judgement.differences.empty()) return;
  ops_ = std::move(ops);
  experiments_ = experiment_on(single_assignment(polished.program), polished, target, options_);
}

Cause Diagnosis::cause(const Reduction& reduction) const {
  const Study study(reduction.program, dialect_);
  const Case& program = study.program;
  Cause cause{.stage = stage_,
              .passes = passes_,
              .showings = {{.symptom = symptom_word(reduction.symptom),
                            .error = error_of(program, study.flow, reduction.judgement, reduction.symptom),
                            .pattern = study.sketch}}};
  for (const Statement& statement : program.body) add_word(cause.seen_with, called_name(statement));
  choose_model(cause, program, reduction, dialect_, experiments_, options_);
  generalize(cause, dialect_, experiments_, options_);
  cause.showings[0].pattern = tightened(std::move(cause.showings[0].pattern));
  cause.id = cause.model.empty() ? group_of(program, reduction.judgement, reduction.symptom, dialect_)
                                 : finding_of_model(cause.model);
  return cause;
}

}  // namespace conform
