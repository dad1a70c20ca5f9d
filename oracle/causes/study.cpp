#include "oracle/causes/study.h"

#include "engine/program/verifier.h"
#include "oracle/reducer/editing.h"
#include "oracle/verdict/symptom.h"

namespace conform {

Study::Study(const Case& original, Dialect dialect)
    : program(single_assignment(original)), flow(program, dialect, true), sketch(sketch_of(program, flow)) {}

std::vector<bool> Study::bearing_on(int tensor) const {
  if (tensor < 0) return {};
  std::vector<bool> bearing = flow.slice(program, {name_of_tensor(program, tensor)});
  bearing.erase(bearing.begin(), bearing.begin() + std::ssize(program.setup));
  return bearing;
}

std::optional<Trial> peeled(const Study& study, const std::vector<int>& suspects) {
  for (auto suspect = suspects.rbegin(); suspect != suspects.rend(); ++suspect) {
    const int index = *suspect + static_cast<int>(study.program.setup.size());
    if (!reducer::can_fold(study.program, study.flow, index)) continue;
    reducer::Draft draft{study.program};
    reducer::fold(draft, study.flow, index);
    reducer::prune(draft.program);
    if (draft.program.body.empty() || verify(draft.program)) continue;
    Reference reference = evaluate(draft.program, study.flow.dialect());
    if (reference.status == Reference::Status::Defined && !reference.guesses_layout)
      return Trial{std::move(draft.program), std::move(reference)};
  }
  return std::nullopt;
}

}  // namespace conform
