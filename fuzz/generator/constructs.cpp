#include "fuzz/generator/constructs.h"

#include <algorithm>
#include <array>

#include "engine/program/verifier.h"
#include "fuzz/generator/rewriter.h"

namespace conform {
namespace {

bool add_graph_breaks(Rewriter& rewriter) {
  rewriter.program.fullgraph = false;
  // Most breaks go between two statements, so that the graphs on both sides share memory.
  for (int breaks = rewriter.choices.percent(25) ? 2 : 1; breaks > 0; --breaks)
    rewriter.insert(rewriter.choices.between(1, std::max(rewriter.lines() - 1, 1)), {"graph_break()"});
  return true;
}

bool add_state(Rewriter& rewriter) {
  constexpr std::array kStates = {State::List, State::Dict, State::Buffer, State::Parameter, State::Captured};
  Case& program = rewriter.program;
  Choices& choices = rewriter.choices;
  const std::vector<bool> numbers = number_names(program);
  if (program.warmup.empty() && choices.percent(30)) program.warmup.push_back(program.args);
  for (std::size_t at = 0; at < program.args.size(); ++at) {
    const auto is_input = [&](const std::vector<NameId>& call) {
      return std::ranges::count(program.inputs, call[at], &Input::name) > 0;
    };
    State state = kStates[choices.below(kStates.size())];
    if (state == State::Parameter &&
        !(is_input(program.args) && std::ranges::all_of(program.warmup, is_input)))
      state = State::Buffer;
    if (numbers[program.args[at]] && !is_container_item(state)) state = State::Captured;
    if (choices.percent(65)) program.state[program.args[at]] = state;
  }
  return !program.state.empty();
}

}  // namespace

std::optional<Generated> add_constructs(const Generated& plain, const Constructs& constructs,
                                        Choices& choices) {
  if (plain.reference.status != Reference::Status::Defined || plain.program.body.empty()) return std::nullopt;
  Rewriter rewriter(plain.program, plain.program.dialect.value_or(Dialect::Torch), choices);
  // The order matters: the steps that come before branches and loops are added can't handle them.
  constexpr auto kSteps = std::to_array<std::pair<Construct, bool (*)(Rewriter&)>>(
      {{Construct::Gradients, add_gradients},
       {Construct::Numbers, add_numbers},
       {Construct::GraphBreaks, add_graph_breaks},
       {Construct::ControlFlowOps, add_control_flow_op},
       {Construct::Branches, add_branch},
       {Construct::State, add_state}});
  for (const auto& [construct, add] : kSteps) {
    const bool has_block = construct == Construct::Branches && constructs.contains(Construct::ControlFlowOps);
    if (constructs.contains(construct) && !has_block && !add(rewriter)) return std::nullopt;
  }
  Case& program = rewriter.program;
  std::ranges::sort(program.inputs, {}, [&](const Input& input) { return program.names[input.name]; });
  if (verify(program)) return std::nullopt;
  Reference reference = evaluate(program, rewriter.dialect);
  if (reference.status != Reference::Status::Defined || reference.guesses_layout ||
      !is_reliable(reference.observation))
    return std::nullopt;
  return Generated{std::move(program), std::move(reference)};
}

}  // namespace conform
