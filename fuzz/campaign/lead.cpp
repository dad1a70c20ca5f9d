#include "fuzz/campaign/lead.h"

namespace conform {

Lead::Lead(Case program, Judgement judgement, Dialect dialect, double seconds)
    : program(std::move(program)), judgement(std::move(judgement)), seconds(seconds) {
  const Case renamed = single_assignment(this->program);
  const Flow flow(renamed, dialect);
  for (Symptom& symptom : symptoms_of(this->judgement)) {
    Outline outline = outline_of(renamed, flow, symptom);
    clues.push_back({std::move(symptom), std::move(outline)});
  }
}

}  // namespace conform
