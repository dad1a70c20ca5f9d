#include "oracle/pack.h"

namespace conform {

PackResult judge_packed(const std::vector<Trial>& trials, Target& target, const PackOptions& options) {
  PackResult result;
  for (const Trial& trial : trials) {
    std::optional<Judgement>& judgement = result.judgements.emplace_back();
    if (options.stop && options.stop()) continue;
    judgement = judge(trial.program, trial.reference, target, options.judge);
    ++result.compiles;
  }
  return result;
}

}  // namespace conform
