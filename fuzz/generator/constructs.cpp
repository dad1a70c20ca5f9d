#include "fuzz/generator/constructs.h"

#include <algorithm>
#include <array>

#include "engine/eager/framework.h"
#include "engine/program/verifier.h"

namespace conform {
namespace {

bool add_graph_breaks(Rewriter& rewriter) {
  rewriter.program.fullgraph = false;
  // Most breaks go between two statements, so that the graphs on both sides share memory.
  for (int breaks = rewriter.choices.percent(odds::graph_breaks::kSecondBreak) ? 2 : 1; breaks > 0; --breaks)
    rewriter.insert(rewriter.choices.between(1, std::max(rewriter.lines() - 1, 1)), {"graph_break()"});
  return true;
}

bool add_state(Rewriter& rewriter) {
  constexpr std::array kStates = {State::List, State::Dict, State::Buffer, State::Parameter, State::Captured};
  Case& program = rewriter.program;
  Choices& choices = rewriter.choices;
  const std::vector<bool> numbers = number_names(program);
  if (program.warmup.empty() && choices.percent(odds::state::kEarlierCall))
    program.warmup.push_back(program.args);
  for (std::size_t at = 0; at < program.args.size(); ++at) {
    const auto is_input = [&](const std::vector<NameId>& call) {
      return std::ranges::count(program.inputs, call[at], &Input::name) > 0;
    };
    State state = choices.pick(kStates);
    if (state == State::Parameter &&
        !(is_input(program.args) && std::ranges::all_of(program.warmup, is_input)))
      state = State::Buffer;
    if (numbers[program.args[at]] && !is_container_item(state)) state = State::Captured;
    if (choices.percent(odds::state::kEachArgument)) program.state[program.args[at]] = state;
  }
  return !program.state.empty();
}

constexpr int kAlways = 100;

// An unreliable result can't be compared, except for how free draws relate to each other. A layout may
// be guessed only if it was already, as when a model block reshapes the result of a product.
bool is_comparable(const Case& program, const Reference& reference, const Reference& plain) {
  return reference.status == Reference::Status::Defined &&
         (plain.guesses_layout || !reference.guesses_layout) &&
         (program.settings.random == Randomness::Free || is_reliable(reference.observation));
}

}  // namespace

std::span<const ConstructGenerator> construct_generators() {
  using enum Construct;
  // The order matters: the steps that come before branches and loops are added can't handle them. A construct
  // that can't be packed has a small share, because its program costs as much as several others.
  static const std::vector<ConstructGenerator> kGenerators = {
      {.construct = ModelBlocks,
       .per_mille = 80,
       .companions = {{Gradients, 25}, {Autocast, 15}},
       .needs_framework = true},
      {.construct = Transforms,
       .add = add_transform,
       .per_mille = 40,
       .companions = {{Gradients, 10}},
       .needs_floats = true,
       .needs_framework = true},
      {.construct = Construct::Randomness,
       .add = add_randomness,
       .per_mille = 12,
       .companions = {{Gradients, 50}},
       .needs_floats = true,
       .needs_framework = true},
      {.construct = Gradients, .add = add_gradients, .per_mille = 220, .needs_floats = true},
      {.construct = Hooks, .add = add_hooks, .per_mille = 12, .companions = {{Gradients, kAlways}}},
      {.construct = Numbers, .add = add_numbers, .per_mille = 80},
      {.construct = GraphBreaks, .add = add_graph_breaks, .per_mille = 30},
      {.construct = ControlFlowOps, .add = add_control_flow_op, .per_mille = 20},
      {.construct = Branches, .add = add_branch, .per_mille = 50},
      {.construct = Exceptions, .add = add_exception, .per_mille = 12},
      {.construct = Checkpointing,
       .add = add_checkpointing,
       .per_mille = 25,
       .companions = {{Gradients, kAlways}, {Construct::Randomness, 40}}},
      {.construct = Autocast,
       .add = add_autocast,
       .per_mille = 40,
       .companions = {{Gradients, 50}},
       .needs_floats = true,
       .needs_framework = true},
      // An exporter turns state into constants or has to carry it from call to call, so state matters more
      // there.
      {.construct = Construct::State, .add = add_state, .per_mille = 60, .per_mille_if_exported = 200}};
  return kGenerators;
}

const ConstructGenerator& generator_of(Construct construct) {
  return *std::ranges::find(construct_generators(), construct, &ConstructGenerator::construct);
}

Constructs draw_constructs(Constructs named, const Constructs& allowed, bool is_exported, int rarity,
                           Choices& choices) {
  constexpr int kPerMille = 1000;
  Constructs drawn = std::move(named);
  for (const ConstructGenerator& generator : construct_generators()) {
    const int share = is_exported && generator.per_mille_if_exported > 0 ? generator.per_mille_if_exported
                                                                         : generator.per_mille;
    const bool lacks_companion = std::ranges::any_of(generator.companions, [&](const auto& companion) {
      return companion.second == kAlways && !allowed.contains(companion.first);
    });
    if (allowed.contains(generator.construct) && !lacks_companion &&
        choices.below(kPerMille) < share / rarity)
      drawn.insert(generator.construct);
  }
  for (const Construct construct : Constructs(drawn)) {
    for (const auto& [companion, percent] : generator_of(construct).companions) {
      if (percent == kAlways || (allowed.contains(companion) && choices.percent(percent)))
        drawn.insert(companion);
    }
  }
  return drawn;
}

std::optional<Generated> add_constructs(const Generated& plain, const Constructs& constructs,
                                        Choices& choices, const ConstructOptions& target) {
  if (plain.reference.status != Reference::Status::Defined || plain.program.body.empty()) return std::nullopt;
  Rewriter rewriter(plain.program, plain.program.dialect.value_or(Dialect::Torch), choices);
  rewriter.target = target;
  Case& program = rewriter.program;
  for (const ConstructGenerator& generator : construct_generators()) {
    const bool has_block =
        generator.construct == Construct::Branches && constructs.contains(Construct::ControlFlowOps);
    if (!constructs.contains(generator.construct) || has_block || generator.add == nullptr) continue;
    if (generator.needs_framework) program.framework = target.framework;
    if (!generator.add(rewriter)) return std::nullopt;
  }
  std::ranges::sort(program.inputs, {}, [&](const Input& input) { return program.names[input.name]; });
  if (verify(program) || (program.framework && program.framework->refusal(program))) return std::nullopt;
  Reference reference = evaluate(program, rewriter.dialect);
  if (!is_comparable(program, reference, plain.reference)) return std::nullopt;
  return Generated{std::move(program), std::move(reference)};
}

}  // namespace conform
