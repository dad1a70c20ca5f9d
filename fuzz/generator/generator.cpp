#include "fuzz/generator/generator.h"

#include <algorithm>
#include <stdexcept>

#include "fuzz/generator/custom_ops.h"
#include "fuzz/generator/drafter.h"
#include "fuzz/generator/illegal.h"
#include "fuzz/generator/inputs.h"
#include "fuzz/generator/odds.h"
#include "fuzz/generator/unmodelled_ops.h"
#include "fuzz/generator/values.h"

namespace conform {
namespace {

constexpr int kMostAttempts = 10'000;

// An unmodelled or custom op needs a few views and writes around it. Special values are turned off, because
// how such an op treats NaN is not specified.
void set_extra(Policy& policy, ExtraOps extra, bool may_change_length) {
  policy.extra = extra;
  if (extra == ExtraOps::None) return;
  policy.special_values = false;
  if (may_change_length) policy.statements = std::clamp(policy.statements, 3, 9);
}

}  // namespace

bool is_reliable(const Observation& seen) {
  const auto reliable = [](const Array& array) { return !is_unreliable(array.reliability); };
  return std::ranges::all_of(seen.inputs, reliable) && std::ranges::all_of(seen.outputs, reliable);
}

struct Generator::State {
  GeneratorOptions options;
  Menu menu;
  Workspace space;
  Profile last;
  std::optional<UnmodelledOpGenerator> unmodelled_ops;
  KnownBugTest hits_known_bug;  // For the current attempt. It may be empty.

  void add_first_arguments(Choices& choices) {
    const Policy& policy = space.policy();
    const NameId first = add_argument(space, choices, policy.dtype, draw_shape(choices, policy));
    // Unlike a view, a detached alias has no base, so the compiler has to synthesize a base for the two.
    if (policy.aliased_inputs && options.dialect == Dialect::Torch &&
        choices.percent(odds::inputs::kDetachedAlias))
      space.add_setup({.op = find_ops("detach").front(), .args = {Arg::of_name(first)}});
    for (int views = policy.aliased_inputs ? 1 + choices.below(3) : 0; views > 0; --views) {
      Drafter drafter(space, menu, choices);
      if (!drafter.draft(Action::View, first)) continue;
      int operands = 0;
      for_each_name(drafter.statement().args, [&](const Arg&) { ++operands; });
      if (operands == 1) space.add_setup(std::move(drafter.statement()));
    }
  }

  // Tests the program so far, as if it returned these tensors.
  bool would_hit_known_bug(const std::vector<NameId>& returns) const {
    if (!hits_known_bug) return false;
    std::optional<Observation> seen;
    Generated generated{Workspace(space).finish(returns, &seen)};
    if (!seen || generated.program.body.empty()) return false;
    generated.reference.observation = std::move(*seen);
    return hits_known_bug(generated);
  }

  // Returns the results that nothing has read, except those that share memory with an argument or with each
  // other. A view that is unread now may be read later, so how it would be returned doesn't matter yet.
  std::vector<NameId> unread_results() const {
    std::vector<int> memories;
    std::vector<NameId> results;
    for (const Workspace::Variable& variable : space.variables()) {
      if (variable.argument) memories.push_back(space.info(variable.name).memory);
    }
    for (std::size_t i = space.variables().size(); i-- > 0;) {
      const Workspace::Variable& variable = space.variables()[i];
      const int memory = space.info(variable.name).memory;
      if (variable.used || variable.unreliable || !space.is_usable(variable.name) ||
          std::ranges::count(memories, memory) > 0)
        continue;
      memories.push_back(memory);
      results.insert(results.begin(), variable.name);
    }
    return results;
  }

  // Calls `append`, and undoes it if the program would then hit a known bug. Says whether it stands.
  template <class Append>
  bool try_to(Append append) {
    if (!hits_known_bug) return append();
    Workspace before = space;
    if (!append()) return false;
    if (!would_hit_known_bug(unread_results())) return true;
    space = std::move(before);
    return false;
  }

  void add_statements(Choices& choices, int count) {
    Drafter drafter(space, menu, choices);
    const ExtraOps extra = space.policy().extra;
    int next_extra = extra == ExtraOps::None ? count : choices.below(count - count / 3);
    for (int tries = 20 + 12 * count; tries > 0 && space.statements() < count && !choices.exhausted();
         --tries) {
      choices.mark();
      if (space.statements() >= next_extra) {
        const bool added = try_to([&] {
          return extra == ExtraOps::Unmodelled ? unmodelled_ops->append(space, menu, choices)
                                               : append_custom_op(space, menu, choices);
        });
        tries -= added ? 0 : 8;  // These attempts cost more than the others.
        if (added) next_extra = space.statements() + choices.below(5);
        continue;
      }
      try_to([&] {
        const bool drafted = choices.percent(space.policy().repeats)
                                 ? drafter.draft_repeat()
                                 : drafter.draft(menu.draw_action(choices, space.policy()));
        if (drafted) drafter.append();
        return drafted;
      });
    }
    choices.mark();
  }

  // Returns the tensors that nothing has read since they were created or written, so that every statement is
  // observable, and sometimes a few more.
  std::vector<NameId> choose_returns(Choices& choices) const {
    constexpr std::size_t kMost = 8;
    const Policy& policy = space.policy();
    std::vector<NameId> returns;
    const auto was_written = [&](const Workspace::Variable& variable) {
      return space.info(variable.name).memory == space.last_written();
    };
    const auto is_written_argument = [&](const Workspace::Variable& variable) {
      return variable.argument && was_written(variable);
    };
    if (policy.returns_nothing && std::ranges::any_of(space.variables(), is_written_argument)) return returns;
    returns.reserve(kMost);
    for (auto variable = space.variables().rbegin();
         variable != space.variables().rend() && returns.size() < kMost; ++variable) {
      if (variable->unreliable || !space.is_usable(variable->name)) continue;
      const bool unseen =
          !variable->used && (!variable->argument || !space.is_argument_object(variable->name));
      const bool spare = variable->argument && !variable->used && !was_written(*variable);
      const int bonus = was_written(*variable) ? odds::programs::kWrittenIsReturned : 0;
      if (unseen || (!spare && choices.percent(policy.returns_more + bonus)))
        returns.push_back(variable->name);
    }
    std::ranges::reverse(returns);
    return returns;
  }

  Policy choose_policy(Choices& choices, const Scope& scope, Stress stress,
                       std::optional<bool> large = {}) const {
    Policy policy = draw_policy(choices, options.dialect, options.statements);
    if (large) set_large(policy, choices, *large);
    // Each dtype has its own vectorized code.
    if (policy.large > 0 && options.dialect == Dialect::Torch &&
        choices.percent(odds::programs::kAnyDTypeIfLarge))
      policy.dtype = choices.pick(kDTypes);
    set_stress(policy, choices, stress);
    if (stress && options.statements == 0) policy.statements = std::clamp(policy.statements, 3, 8);
    policy.dtype = options.dtype.value_or(policy.dtype);
    policy.plain_arguments = options.plain_arguments;
    // The statements that compilers refuse can change the layout of an argument.
    if (policy.plain_arguments) policy.allow_refusals = false;
    if (!scope.allows_everything()) policy.scope = &scope;
    while (!policy.allows(policy.dtype))
      policy.dtype =
          kDTypes[(static_cast<std::size_t>(policy.dtype) + 1 + choices.below(3)) % kDTypes.size()];
    policy.allow_refusals = policy.allow_refusals || menu.is_restricted();
    policy.data_dependent = policy.data_dependent || menu.is_restricted();
    return policy;
  }

  std::optional<Generated> attempt(Choices& choices, const Policy& policy, bool illegal,
                                   KnownBugTest test = {}) {
    hits_known_bug = std::move(test);
    space.reset(policy, policy.extra == ExtraOps::Unmodelled ? options.framework : nullptr);
    if (policy.extra == ExtraOps::Unmodelled && !unmodelled_ops)
      unmodelled_ops.emplace(options.framework, options.dialect, options.unmodelled_ops);
    add_first_arguments(choices);
    std::optional<Generated> generated = complete(choices, illegal);
    if (!generated) return generated;
    last = {.statements = static_cast<int>(generated->program.body.size()),
            .illegal = generated->reference.status == Reference::Status::Illegal,
            .warmup = !generated->program.warmup.empty(),
            .dynamic = generated->program.dynamic,
            .large = policy.large > 0,
            .views_inputs = !generated->program.setup.empty(),
            .risks = space.risks(),
            .extra = policy.extra,
            .stress = policy.stress};
    return generated;
  }

  std::optional<Generated> complete(Choices& choices, bool illegal) {
    add_statements(choices, space.policy().statements - (illegal ? 1 : 0));
    std::vector<NameId> returns = choose_returns(choices);
    if (illegal && append_illegal(space, menu, choices)) {
      const std::vector<NameId>& results = space.program().body.back().results;
      returns.insert(returns.end(), results.begin(), results.end());
      Generated generated{space.finish(std::move(returns), nullptr)};
      generated.reference = evaluate(generated.program, options.dialect);
      return generated;
    }
    if (illegal) {
      add_statements(choices, space.policy().statements);
      returns = choose_returns(choices);
    }
    if (would_hit_known_bug(returns)) returns = unread_results();

    std::optional<Observation> seen;
    Generated generated{space.finish(std::move(returns), &seen)};
    if (!seen || !is_reliable(*seen) || (generated.program.body.empty() && !choices.exhausted()))
      return std::nullopt;
    generated.reference.observation = std::move(*seen);
    if (space.policy().warmup && !options.plain_arguments && !generated.program.args.empty())
      try_warmup(choices, generated);
    return generated;
  }

  void try_warmup(Choices& choices, Generated& generated) const {
    Case program = generated.program;
    add_warmup(program, choices, space);
    Reference reference = evaluate(program, options.dialect);
    if (reference.status == Reference::Status::Defined && !reference.guesses_layout &&
        is_reliable(reference.observation)) {
      generated = {std::move(program), std::move(reference)};
    }
  }
};

Generator::Generator(const GeneratorOptions& options)
    : state_(new State{options, Menu(options.dialect, options.ops, options.names_ops()),
                       Workspace(options.dialect)}) {}

Generator::~Generator() = default;

Generated Generator::generate(Choices& choices, ExtraOps extra, Stress stress) {
  // When a fuzzer's bytes run out the program is empty, which is always defined, so this loop ends.
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    Policy policy = state_->choose_policy(choices, state_->options.scope, stress);
    const bool illegal = !stress && choices.percent(state_->options.illegal_percent);
    if (!illegal && !stress) set_extra(policy, extra, state_->options.statements == 0);
    if (std::optional<Generated> generated = state_->attempt(choices, policy, illegal))
      return std::move(*generated);
  }
  throw std::invalid_argument("no program can be generated from the allowed ops and dtypes");
}

const Profile& Generator::profile() const { return state_->last; }

std::optional<Generated> Generator::generate_like(const Profile& profile, Choices& choices) {
  using namespace odds::programs;
  const Profile wanted = profile;  // Copied, because `attempt` may overwrite the original.
  Policy policy = state_->choose_policy(
      choices, wanted.scope != nullptr ? *wanted.scope : state_->options.scope, wanted.stress, wanted.large);
  policy.statements = wanted.statements;
  set_extra(policy, wanted.extra, false);
  if (wanted.needs_floats) {
    if (is_integral(policy.dtype) && policy.allows(DType::Float32)) policy.dtype = DType::Float32;
    policy.special_values = false;
  }
  policy.warmup = wanted.warmup;
  policy.dynamic = wanted.dynamic;
  set_allow_refusals(policy, state_->options.dialect, (wanted.risks & kLikelyRefused) != 0);
  policy.data_dependent = (wanted.risks & kSizedByData) != 0;
  // A warm-up matters most where the calls differ in how their arguments share memory.
  const bool views_inputs = wanted.views_inputs || wanted.warmup;
  policy.aliased_inputs = views_inputs && !wanted.stress && choices.percent(kHasAliasedInputs);
  policy.sliced_inputs = views_inputs && choices.percent(kHasSlicedInputs) ? kEachInputIsSliced : 0;
  if (wanted.concentrated && !wanted.stress) concentrate(policy, choices);
  std::optional<Generated> generated =
      state_->attempt(choices, policy, wanted.illegal, wanted.hits_known_bug);
  const Profile& made = state_->last;
  if (made.statements != wanted.statements || made.illegal != wanted.illegal ||
      (made.risks & ~wanted.risks) != 0)
    return std::nullopt;
  return generated;
}

}  // namespace conform
