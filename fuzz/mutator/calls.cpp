// Mutations of how the function is compiled and called.

#include <algorithm>
#include <array>

#include "fuzz/generator/constructs.h"
#include "fuzz/mutator/mutation.h"

namespace conform::mutator {

bool dynamic_shapes(Draft& draft) {
  draft.program.dynamic = !draft.program.dynamic;
  return true;
}

// Calls the function first with the same tensors, or with tensors of other sizes. The second kind of call
// shows whether a size has been built into code that is then reused.
bool earlier_call(Draft& draft) {
  Case& program = draft.program;
  if (!program.warmup.empty()) return false;
  std::vector<NameId> call = program.args;
  if (draft.choices.percent(odds::call_mutations::kEarlierCallIsResized)) {
    Case resized = program;
    if (!program.setup.empty() || !resize(draft, resized, false)) return false;
    for (Input& input : resized.inputs) {
      const NameId name = draft.new_id('e');
      std::ranges::replace(call, std::exchange(input.name, name), name);
      program.inputs.push_back(std::move(input));
    }
    program.dynamic = true;
  }
  program.warmup.push_back(std::move(call));
  return true;
}

// Adds a backward pass, or removes the one that the case has.
bool gradients(Draft& draft) {
  using namespace odds::call_mutations;
  Case& program = draft.program;
  if (has_gradients(program)) {
    drop_gradients(program);
    return true;
  }
  if (!draft.options.constructs.contains(Construct::Gradients)) return false;
  if (!draft.has_blocks() && draft.choices.percent(kGradientsFromGenerator)) return add_gradients(draft);
  for (Input& input : program.inputs)
    input.requires_grad =
        !input.is_number && is_float(input.value.dtype) && draft.choices.percent(kEachInputIsLeaf);
  return program.backward = has_gradients(program);
}

bool other_construct(Draft& draft) {
  const Construct construct =
      draft.choices.pick(std::array{Construct::State, Construct::Numbers, Construct::GraphBreaks});
  if (!draft.options.constructs.contains(construct) || !constructs_of(draft.program).empty()) return false;
  std::optional<Generated> richer = add_constructs({draft.program}, {construct}, draft.choices);
  if (richer) draft.program = std::move(richer->program);
  return richer.has_value();
}

}  // namespace conform::mutator
