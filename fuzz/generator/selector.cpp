#include "fuzz/generator/selector.h"

#include <algorithm>

#include "fuzz/generator/constructs.h"
#include "fuzz/generator/odds.h"

namespace conform {
namespace {

constexpr int kCandidatesWithUnmodelledOps = 2;  // Each one needs several calls to the framework.
constexpr int kCandidatesUnderStress = 2;        // A long tensor takes the engine milliseconds.
constexpr int kSpareDraws = 64;
constexpr int kSpareBatch = 8;
constexpr int kIllegalStatements = 2;
constexpr int kStatementsBesideConstructs = 8;
constexpr std::size_t kCounts = std::size_t{1} << 18;

}  // namespace

Selector::Selector(const GeneratorOptions& generator, const SelectionOptions& selection, std::uint64_t seed)
    : options_(selection),
      has_fixed_length_(generator.statements != 0),
      stress_percent_(generator.stress_percent.value_or(0)),
      may_use_threads_(generator.may_use_threads && generator.dialect == Dialect::Torch),
      seed_(seed),
      generator_(generator),
      tracer_(generator.dialect),
      times_selected_(kCounts) {}

Stress Selector::stress_of(std::int64_t index) const {
  return draw_stress(seed_, static_cast<std::uint64_t>(index), stress_percent_, may_use_threads_);
}

Selector::Candidate Selector::candidate_of(Generated generated) {
  Candidate candidate{std::move(generated)};
  if (!uses_scores()) return candidate;
  const auto& [program, reference] = candidate.generated;
  const bool illegal = reference.status == Reference::Status::Illegal;
  const selection::Usage& usage = tracer_.trace(program, illegal);
  find_features(program, reference, usage, options_.observable, candidate.features);
  if (options_.lowerings && !illegal) add_lowering_features(usage, options_.observable, candidate.features);
  for (const selection::Feature feature : candidate.features)
    candidate.score += 1 / (1.0 + times_selected_[feature % kCounts]);
  return candidate;
}

// Returns the candidates from best to worst.
std::vector<Selector::Candidate> Selector::draw(Profile profile, int count, Choices& choices) {
  std::vector<Candidate> candidates;
  candidates.reserve(count);
  for (int i = 0; i < count; ++i) {
    profile.concentrated = options_.observable && choices.percent(odds::programs::kConcentrated);
    if (std::optional<Generated> generated = generator_.generate_like(profile, choices))
      candidates.push_back(candidate_of(std::move(*generated)));
  }
  std::ranges::stable_sort(candidates, std::greater<>(), &Candidate::score);
  return candidates;
}

Generated Selector::take(Candidate& winner) {
  for (const selection::Feature feature : winner.features)
    times_selected_[feature % kCounts] += options_.novelty ? 1 : 0;
  return std::move(winner.generated);
}

// One program is generated first, and all candidates copy its length and the other properties that affect
// compile time. They therefore cost the same, and selection can't drift towards long programs, warm-up calls
// or refused programs, however novel those are.
Generated Selector::next(std::int64_t index, const std::function<bool(Generated&)>& avoid,
                         const Scope* narrower, const Constructs& constructs, ExtraOps extra,
                         const KnownBugTest& hits_known_bug) {
  Choices choices(seed_, static_cast<std::uint64_t>(index));
  Generated uniform = generator_.generate(choices, extra, stress_of(index));
  Profile profile = generator_.profile();
  profile.scope = narrower;
  if (!constructs.empty()) {
    profile.illegal = false;
    profile.risks = 0;
    profile.needs_floats =
        std::ranges::any_of(constructs, [](Construct wanted) { return generator_of(wanted).needs_floats; });
    if (profile.needs_floats && profile.extra == ExtraOps::Custom)
      profile.extra = ExtraOps::None;  // Custom ops have no backward.
    if (!has_fixed_length_) profile.statements = std::min(profile.statements, kStatementsBesideConstructs);
  }
  // The statements before an illegal one are wasted compile time.
  if (profile.illegal && uses_scores() && !has_fixed_length_)
    profile.statements = std::min(profile.statements, kIllegalStatements);

  const bool asks_framework = profile.extra == ExtraOps::Unmodelled;
  if (asks_framework) profile.hits_known_bug = hits_known_bug;
  std::vector<Candidate> first = draw(profile,
                                      !uses_scores()   ? 0
                                      : asks_framework ? kCandidatesWithUnmodelledOps
                                      : profile.stress ? kCandidatesUnderStress
                                                       : options_.candidates,
                                      choices);
  if (first.empty() && narrower != nullptr) first = draw(profile, kSpareBatch, choices);
  if (first.empty() || ((asks_framework || (profile.stress && constructs.empty())) && narrower == nullptr))
    first.push_back(candidate_of(std::move(uniform)));
  std::ranges::stable_sort(first, std::greater<>(), &Candidate::score);
  const auto is_accepted = [&](Candidate& candidate) { return !avoid || !avoid(candidate.generated); };
  if (const auto best = std::ranges::find_if(first, is_accepted); best != first.end()) return take(*best);

  profile.hits_known_bug = hits_known_bug;
  for (int drawn = 0; drawn < (asks_framework || profile.stress ? kSpareBatch : kSpareDraws); ++drawn) {
    std::vector<Candidate> spare = draw(profile, 1, choices);
    if (!spare.empty() && is_accepted(spare[0])) return take(spare[0]);
  }
  return take(first.front());
}

}  // namespace conform
