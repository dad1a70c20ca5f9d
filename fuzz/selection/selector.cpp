#include "fuzz/selection/selector.h"

#include <algorithm>

#include "fuzz/selection/mutation.h"
#include "fuzz/selection/tally.h"

namespace conform {
namespace {

using namespace selection;

const int kMutantPercent = 25;  // Of the programs sent, those for which mutants compete.
const int kClimb = 0;
constexpr std::size_t kMostParents = 256;  // Given ones, and as many winners.
constexpr std::size_t kFinalists = 8;
constexpr int kSpareDraws = 64;
constexpr int kIllegalStatements = 2;

struct Candidate {
  Generated generated;
  std::vector<Feature> features;
  double score = 0;
};

}  // namespace

struct Selector::State {
  State(const GeneratorOptions& generator_options, const SelectionOptions& selection, std::uint64_t seed)
      : options(generator_options),
        ideas(selection),
        seed(seed),
        generator(options),
        tracer(options.dialect) {}

  GeneratorOptions options;
  SelectionOptions ideas;
  std::uint64_t seed;
  Generator generator;
  UsageTracer tracer;
  Tally tally;
  std::vector<Case> parents;
  std::vector<Case> winners;
  std::size_t parents_added = 0;
  std::vector<Feature> features;
  std::vector<Candidate> finalists;  // Best first.

  bool scores() const { return ideas.candidates > 1 && (ideas.observable || ideas.novelty); }

  void consider(std::optional<Generated> generated) {
    if (!generated) return;
    features.clear();
    if (scores()) {
      const bool illegal = generated->reference.status == Reference::Status::Illegal;
      find_features(generated->program, generated->reference, tracer.trace(generated->program, illegal),
                    ideas.observable, features);
    }
    const double score = tally.worth(features);
    const auto place =
        std::ranges::find_if(finalists, [&](const Candidate& other) { return other.score < score; });
    if (place == finalists.end() && finalists.size() == kFinalists) return;
    finalists.insert(place, {std::move(*generated), features, score});
    if (finalists.size() > kFinalists) finalists.pop_back();
  }

  const Case& any_parent(Choices& choices) const {
    const std::vector<Case>& pool =
        winners.empty() || (!parents.empty() && choices.percent(50)) ? parents : winners;
    return pool[choices.below(static_cast<int>(pool.size()))];
  }

  void draw(const Profile& profile, bool mutants, int count, Choices& choices) {
    for (int i = 0; i < count; ++i) {
      if (mutants) {
        const Case& parent = any_parent(choices);
        consider(mutate(generator, profile, parent, any_parent(choices), choices));
      } else if (kClimb && i >= count * (100 - kClimb) / 100 && !finalists.empty() && !profile.illegal &&
                 profile.statements > 2) {
        const Case& parent = finalists[0].generated.program;
        consider(mutate(generator, profile, parent,
                        finalists[choices.below(finalists.size())].generated.program, choices));
      } else {
        consider(generator.generate_like(profile, choices));
      }
    }
  }

  Generated send(Candidate winner, Choices& choices) {
    if (ideas.novelty) tally.add(winner.features);
    if (ideas.mutation && winner.generated.reference.status == Reference::Status::Defined) {
      if (winners.size() < kMostParents) {
        winners.push_back(winner.generated.program);
      } else {
        winners[choices.below(kMostParents)] = winner.generated.program;
      }
    }
    return std::move(winner.generated);
  }
};

Selector::Selector(const GeneratorOptions& generator, const SelectionOptions& selection, std::uint64_t seed)
    : state_(std::make_unique<State>(generator, selection, seed)) {}

Selector::~Selector() = default;

Generated Selector::next(std::int64_t index, const std::function<bool(const Generated&)>& avoid) {
  State& state = *state_;
  Choices choices(state.seed, static_cast<std::uint64_t>(index));
  Generated uniform = state.generator.generate(choices);
  Profile profile = state.generator.profile();
  // What comes before an illegal statement is compiled for nothing.
  if (profile.illegal && state.scores() && state.options.statements == 0)
    profile.statements = std::min(profile.statements, kIllegalStatements);
  const bool mutants = state.ideas.mutation && !profile.illegal &&
                       !(state.parents.empty() && state.winners.empty()) && choices.percent(kMutantPercent);
  const int count = state.scores() ? state.ideas.candidates : 1;

  state.finalists.clear();
  if (mutants || state.scores()) state.draw(profile, mutants, count, choices);
  if (state.finalists.empty()) state.consider(std::move(uniform));

  std::optional<Candidate> best;
  for (int spare = kSpareDraws;;) {
    for (Candidate& candidate : state.finalists) {
      if (!avoid || !avoid(candidate.generated)) return state.send(std::move(candidate), choices);
    }
    if (!best) best = std::move(state.finalists.front());
    if (spare <= 0) return state.send(std::move(*best), choices);
    state.finalists.clear();
    const int more = state.scores() ? kFinalists : 1;
    state.draw(profile, false, more, choices);
    spare -= more;
  }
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
