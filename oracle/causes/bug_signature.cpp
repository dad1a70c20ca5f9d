#include "oracle/causes/bug_signature.h"

#include "engine/support/messages.h"
#include "oracle/verdict/symptom.h"

namespace conform {

std::string to_string(const BugSignature& signature) {
  std::vector parts = {signature.stage, signature.pass, signature.op};
  std::erase(parts, "");
  return join(parts, ": ");
}

std::optional<Located> locate(const Case& program, const Judgement& judgement, const Difference& difference,
                              Target& target, RunOptions options) {
  const Symptom symptom = symptom_of(difference);
  if (const Execution& failed = judgement.execution;
      symptom == Symptom::Raises && !failed.error_place.empty())
    return Located{{kErrorStage, failed.error_place, difference.error}, failed.failed_statement};
  const bool shows_in_graphs =
      is_silent(symptom) && symptom != Symptom::Autograd && symptom != Symptom::Stride;
  if (!shows_in_graphs || program.race || !constructs_keep_values(program) || !target.info().locates)
    return std::nullopt;

  const auto metered = target.meter().during(Activity::Locate);
  options.locate = true;
  const std::optional<Location> location = target.run(program, judgement.reference, options).location;
  if (!location) return std::nullopt;
  Located located{{location->stage, location->pass, location->op}};
  if (location->statement < std::ssize(program.body)) located.statement = location->statement;
  // A custom op represents any op that a user might define, so its name doesn't distinguish bugs.
  for (int i = 0; i < std::ssize(program.body); ++i) {
    const Op& op = *program.body[i].op;
    if (op.unmodelled && op.unmodelled->custom && op.unmodelled->custom->transforms.empty() &&
        (i == located.statement || location->op.ends_with(op.name)))
      located.signature.op.clear();
  }
  return located;
}

}  // namespace conform
