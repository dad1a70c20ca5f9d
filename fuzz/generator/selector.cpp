#include "fuzz/generator/selector.h"

#include <algorithm>

namespace conform {
namespace {

// The share of candidates that concentrate on the same memory. The others keep long chains of pure ops
// possible.
constexpr int kConcentratedPercent = 70;
constexpr int kCandidatesIfAsking = 2;  // Each one needs several calls to the framework.
constexpr int kSpareDraws = 64;
constexpr int kSpareBatch = 8;
constexpr int kIllegalStatements = 2;
constexpr int kStatementsBesideConstructs = 8;
constexpr std::size_t kCounts = std::size_t{1} << 18;

}  // namespace

Selector::Selector(const GeneratorOptions& generator, const SelectionOptions& selection, std::uint64_t seed)
    : options_(selection),
      has_fixed_length_(generator.statements != 0),
      seed_(seed),
      generator_(generator),
      tracer_(generator.dialect),
      sent_(kCounts) {}

Selector::Candidate Selector::candidate_of(Generated generated) {
  Candidate candidate{std::move(generated)};
  if (!scores()) return candidate;
  const auto& [program, reference] = candidate.generated;
  const bool illegal = reference.status == Reference::Status::Illegal;
  const selection::Usage& usage = tracer_.trace(program, illegal);
  find_features(program, reference, usage, options_.observable, candidate.features);
  if (options_.lowerings && !illegal) add_lowering_features(usage, options_.observable, candidate.features);
  for (const selection::Feature feature : candidate.features)
    candidate.worth += 1 / (1.0 + sent_[feature % kCounts]);
  return candidate;
}

// Returns the candidates from best to worst.
std::vector<Selector::Candidate> Selector::draw(Profile profile, int count, Choices& choices) {
  std::vector<Candidate> candidates;
  candidates.reserve(count);
  for (int i = 0; i < count; ++i) {
    profile.concentrated = options_.observable && choices.percent(kConcentratedPercent);
    if (std::optional<Generated> generated = generator_.generate_like(profile, choices))
      candidates.push_back(candidate_of(std::move(*generated)));
  }
  std::ranges::stable_sort(candidates, std::greater<>(), &Candidate::worth);
  return candidates;
}

Generated Selector::send(Candidate& winner) {
  for (const selection::Feature feature : winner.features)
    sent_[feature % kCounts] += options_.novelty ? 1 : 0;
  return std::move(winner.generated);
}

// One program is generated first, and all candidates copy its length and the other properties that affect
// compile time. They therefore cost the same, and selection can't drift towards long programs, warm-up calls
// or refused programs, however novel those are.
Generated Selector::next(std::int64_t index, const std::function<bool(Generated&)>& avoid,
                         const Scope* narrower, const Constructs& constructs, Extra extra) {
  Choices choices(seed_, static_cast<std::uint64_t>(index));
  Generated uniform = generator_.generate(choices, extra);
  Profile profile = generator_.profile();
  profile.scope = narrower;
  if (!constructs.empty()) {
    profile.illegal = false;
    profile.risks = 0;
    profile.trains = constructs.contains(Construct::Gradients);
    if (profile.trains && profile.extra == Extra::CustomOps)
      profile.extra = Extra::None;  // Custom ops have no backward.
    if (!has_fixed_length_) profile.statements = std::min(profile.statements, kStatementsBesideConstructs);
  }
  // The statements before an illegal one are wasted compile time.
  if (profile.illegal && scores() && !has_fixed_length_)
    profile.statements = std::min(profile.statements, kIllegalStatements);

  const bool asks = profile.extra == Extra::CalledOps;
  std::vector<Candidate> first = draw(profile,
                                      !scores() ? 0
                                      : asks    ? kCandidatesIfAsking
                                                : options_.candidates,
                                      choices);
  if (first.empty() && narrower != nullptr) first = draw(profile, kSpareBatch, choices);
  if (first.empty() || (asks && narrower == nullptr)) first.push_back(candidate_of(std::move(uniform)));
  std::ranges::stable_sort(first, std::greater<>(), &Candidate::worth);
  const auto is_welcome = [&](Candidate& candidate) { return !avoid || !avoid(candidate.generated); };
  if (const auto best = std::ranges::find_if(first, is_welcome); best != first.end()) return send(*best);

  const int batch = scores() ? kSpareBatch : 1;
  for (int drawn = 0; drawn < (asks ? kSpareBatch : kSpareDraws); drawn += batch) {
    std::vector<Candidate> spare = draw(profile, batch, choices);
    if (const auto best = std::ranges::find_if(spare, is_welcome); best != spare.end()) return send(*best);
  }
  return send(first.front());
}

}  // namespace conform
