#include "fuzz/generator/selector.h"

#include <algorithm>

#include "fuzz/generator/mutation.h"
#include "fuzz/generator/tally.h"

namespace conform {
namespace {

constexpr int kMutantPercent = 30;  // Of the programs sent, those for which mutants compete.
constexpr int kConcentratedPercent =
    70;  // Of the candidates. The rest keep long chains of pure ops in reach.
constexpr std::size_t kMostParents = 1024;
constexpr int kSpareDraws = 64;
constexpr int kSpareBatch = 8;
constexpr int kIllegalStatements = 2;

}  // namespace

struct Selector::State {
  struct Candidate {
    Generated generated;
    std::vector<selection::Feature> features;
  };

  State(const GeneratorOptions& generator_options, const SelectionOptions& selection_options,
        std::uint64_t seed)
      : options(generator_options),
        ideas(selection_options),
        seed(seed),
        generator(options),
        tracer(options.dialect) {}

  GeneratorOptions options;
  SelectionOptions ideas;
  std::uint64_t seed;
  Generator generator;
  selection::UsageTracer tracer;
  selection::Tally tally;  // Without novelty it stays empty, and every feature counts as new.
  std::vector<Case> parents;
  std::size_t parents_added = 0;
  std::vector<selection::Feature> features;

  bool scores() const { return ideas.candidates > 1 && (ideas.observable || ideas.novelty); }

  Candidate candidate_of(Generated generated) {
    if (scores()) {
      const bool illegal = generated.reference.status == Reference::Status::Illegal;
      find_features(generated.program, generated.reference, tracer.trace(generated.program, illegal),
                    ideas.observable, features);
    }
    return {std::move(generated), features};
  }

  // With `mutants`, every other one is a mutant. They have to win as the others do, so a parent whose
  // neighbours have all been sent stops taking compiles.
  std::vector<Candidate> draw(Profile profile, int count, bool mutants, Choices& choices) {
    const auto any_parent = [&]() -> const Case& {
      return parents[choices.below(static_cast<int>(parents.size()))];
    };
    std::vector<Candidate> candidates;
    candidates.reserve(count);
    for (int i = 0; i < count; ++i) {
      profile.concentrated = ideas.observable && choices.percent(kConcentratedPercent);
      std::optional<Generated> generated;
      if (mutants && i % 2 == 0) {
        const Case& parent = any_parent();
        const Case& mate = any_parent();
        generated = selection::mutate(generator, profile, parent, mate, choices);
      } else {
        generated = generator.generate_like(profile, choices);
      }
      if (generated) candidates.push_back(candidate_of(std::move(*generated)));
    }
    return candidates;
  }

  // Best first.
  std::vector<Candidate*> ranked(std::vector<Candidate>& candidates) const {
    std::vector<std::pair<double, Candidate*>> scored;
    scored.reserve(candidates.size());
    for (Candidate& candidate : candidates) scored.emplace_back(-tally.worth(candidate.features), &candidate);
    std::ranges::sort(scored);
    std::vector<Candidate*> order(scored.size());
    std::ranges::transform(scored, order.begin(), &std::pair<double, Candidate*>::second);
    return order;
  }

  Generated send(Candidate& winner) {
    if (ideas.novelty) tally.add(winner.features);
    return std::move(winner.generated);
  }
};

Selector::Selector(const GeneratorOptions& generator, const SelectionOptions& selection, std::uint64_t seed)
    : state_(std::make_unique<State>(generator, selection, seed)) {}

Selector::~Selector() = default;

// The generator's own program sets the length and the other costly traits of all the candidates. So they cost
// the same, and selection can't drift towards long programs, warm-ups or refusals, however novel those are.
Generated Selector::next(std::int64_t index, const std::function<bool(const Generated&)>& avoid) {
  State& state = *state_;
  Choices choices(state.seed, static_cast<std::uint64_t>(index));
  Generated uniform = state.generator.generate(choices);
  Profile profile = state.generator.profile();
  // What comes before an illegal statement is compiled for nothing.
  if (profile.illegal && state.scores() && state.options.statements == 0)
    profile.statements = std::min(profile.statements, kIllegalStatements);

  // On PyTorch such a program costs as much as ten others. On Paddle dynamic shapes cost nothing more.
  if (state.ideas.thrift && state.scores() && choices.percent(50)) {
    profile.dynamic = profile.dynamic && state.options.dialect == Dialect::Paddle;
    profile.risks &= ~kDaring;
  }

  const bool mutants = !state.parents.empty() && !profile.illegal && choices.percent(kMutantPercent);
  std::vector<State::Candidate> first = state.draw(profile,
                                                   state.scores() ? state.ideas.candidates
                                                   : mutants      ? 1
                                                                  : 0,
                                                   mutants, choices);
  if (first.empty()) first.push_back(state.candidate_of(std::move(uniform)));

  const std::vector<State::Candidate*> order = state.ranked(first);
  const auto is_welcome = [&](const State::Candidate* candidate) {
    return !avoid || !avoid(candidate->generated);
  };
  if (const auto best = std::ranges::find_if(order, is_welcome); best != order.end())
    return state.send(**best);

  const int batch = state.scores() ? kSpareBatch : 1;
  for (int drawn = 0; drawn < kSpareDraws; drawn += batch) {
    std::vector<State::Candidate> spare = state.draw(profile, batch, false, choices);
    for (State::Candidate* candidate : state.ranked(spare)) {
      if (is_welcome(candidate)) return state.send(*candidate);
    }
  }
  return state.send(*order.front());
}

void Selector::add_parent(const Case& parent) {
  State& state = *state_;
  const Dialect dialect = state.options.dialect;
  if (!state.ideas.mutation || parent.body.empty() || parent.dialect.value_or(dialect) != dialect ||
      evaluate(parent, dialect).status > Reference::Status::Illegal)
    return;
  if (state.parents.size() < kMostParents) state.parents.emplace_back();
  state.parents[state.parents_added++ % kMostParents] = parent;
}

}  // namespace conform
