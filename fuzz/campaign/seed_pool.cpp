#include "fuzz/campaign/seed_pool.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/eager/uses.h"
#include "engine/program/case_file.h"
#include "fuzz/mutator/separations.h"

namespace conform {
namespace {

// After the first program has reached the change, this percentage of draws still goes to the families that
// have not reached it.
constexpr int kPercentOnUnreached = 8;
// A short core is mutated more often, because it compiles faster and more of its mutants differ where it
// matters.
constexpr std::size_t kWeightOfOneStatement = 24;

// A family's core is its shortest program that reaches the change. Trimming removes statements from the core,
// so that their results become inputs, whose layouts can be varied. A longer core is trimmed more often.
// Trimming ends after kTrims failed attempts in a row, and an attempt that was compiled counts as several.
constexpr int kTrims = 30;
constexpr int kCostOfCompiledTrim = 3;
constexpr int kPercentOfTrimsPerStatement = 12;
constexpr int kMostPercentOfTrims = 60;

// Random mutation rarely makes two particular sizes differ. So for this many draws from a user's seed, every
// second draw looks for a mutant that does; see separations.h.
constexpr int kDrawsThatSeparate = 60;
// A pair of sizes is no longer sought after one such mutant has reached the change, or this many have not.
constexpr int kSeparationIsTested = 2;

constexpr int kPercentFromSeed = 25;
constexpr int kPercentFromMutants = 45;  // Of the rest.
constexpr std::size_t kMostMutants = 64;
constexpr std::size_t kMostFamilies = 2000;
constexpr std::size_t kMostSeen = 1 << 20;

// For a seed that is not reached, the mutations that may satisfy the conditions of a pass come first.
std::vector<int> weights_for_reaching() {
  constexpr int kPreference = 6;
  std::vector<int> weights;
  for (const mutator::Mutation& mutation : mutator::mutation_table())
    weights.push_back(mutation.weight * (mutation.is_guarded ? kPreference : 1));
  return weights;
}

}  // namespace

Case as_seed(Case program, const TargetInfo& target) {
  program.target.clear();
  program.faults.clear();
  program.known.clear();
  program.notes.clear();
  program.dialect = target.dialect;
  std::erase_if(program.options, [&](const auto& option) { return !target.vary.contains(option.first); });
  program = for_target(std::move(program), target);
  if (program.body.empty()) throw CaseError("it has no statement");
  if (const Reference reference = evaluate(program, target.dialect);
      reference.status != Reference::Status::Defined)
    throw CaseError(reference.observation.error);
  if (const auto why = outside_scope(program, target.dialect, target.scope)) throw CaseError(*why);
  for (const Construct construct : constructs_of(program)) {
    if (target.unsupported_constructs.contains(construct))
      throw CaseError(fmt::format("it has {}, which the target doesn't compile", to_string(construct)));
  }
  return program;
}

SeedPool::SeedPool() : tallies_(mutator::mutation_table().size()) {}

void SeedPool::add_untried(Case program) {
  const std::scoped_lock lock(mutex_);
  untried_.push_back(families_.size());
  families_.push_back({.seed = std::move(program), .separating_draws_left = kDrawsThatSeparate});
}

void SeedPool::add_reached(Case program) {
  const std::scoped_lock lock(mutex_);
  if (families_.size() >= kMostFamilies) return;
  families_.push_back({.seed = program, .core = program, .trims_left = kTrims});
  has_reached_ = true;
}

bool SeedPool::is_empty() const {
  const std::scoped_lock lock(mutex_);
  return families_.empty();
}

bool SeedPool::has_reached() const {
  const std::scoped_lock lock(mutex_);
  return has_reached_;
}

std::size_t SeedPool::untried_count() const {
  const std::scoped_lock lock(mutex_);
  return untried_.size();
}

bool SeedPool::is_new(const Case& program) {
  const std::size_t hash = std::hash<std::string>()(print_case(program));
  const std::scoped_lock lock(mutex_);
  if (seen_.size() >= kMostSeen) seen_.clear();
  return seen_.insert(hash).second;
}

std::size_t SeedPool::draw_family(Choices& choices) const {
  std::vector<std::size_t> reached;
  std::vector<std::size_t> others;
  for (std::size_t i = 0; i < families_.size(); ++i) {
    const Family& family = families_[i];
    if (family.core)
      reached.insert(reached.end(), 1 + kWeightOfOneStatement / family.core->body.size(), i);
    else
      others.push_back(i);
  }
  const std::vector<std::size_t>& from =
      reached.empty() || (!others.empty() && choices.percent(kPercentOnUnreached)) ? others : reached;
  return from[choices.below(static_cast<int>(std::min<std::size_t>(from.size(), 1 << 16)))];
}

// A mutation becomes rarer the more often its mutants miss the change, but it never stops.
std::vector<int> SeedPool::weights() const {
  std::vector<int> weights;
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    const int usual = mutator::mutation_table()[i].weight;
    const double rate = (tallies_[i].reached + 1.0) / (tallies_[i].tried + 1.0);
    weights.push_back(std::max(usual / 5, static_cast<int>(usual * rate)));
  }
  return weights;
}

SeedPool::Parent SeedPool::draw(Choices& choices) {
  const std::scoped_lock lock(mutex_);
  // Once something has been reached, mutants take turns with the seeds that remain.
  is_turn_of_seed_ = !is_turn_of_seed_ || !has_reached_;
  if (!untried_.empty() && is_turn_of_seed_) {
    const std::size_t next = untried_.front();
    untried_.pop_front();
    return {.program = families_[next].seed, .family = next, .is_untried = true};
  }
  const std::size_t index = draw_family(choices);
  Family& family = families_[index];
  if (!family.core)
    return {.program = family.seed,
            .family = index,
            .weights = family.has_missed ? weights_for_reaching() : std::vector<int>()};
  const int spare = static_cast<int>(family.core->body.size()) - 1;
  if (family.trims_left > 0 &&
      choices.percent(std::min(kPercentOfTrimsPerStatement * spare, kMostPercentOfTrims))) {
    --family.trims_left;
    Parent parent{.program = *family.core, .family = index, .is_trimmed = true};
    parent.weights.resize(tallies_.size());
    parent.weights.front() = 1;
    return parent;
  }
  // Trimming comes first, since the layout of an intermediate result can't be varied before it.
  const bool is_trimmed = spare == 0 || family.trims_left <= 0;
  if (is_trimmed && family.separating_draws_left > 0 && --family.separating_draws_left % 2 == 0)
    return {.program = family.seed, .family = index, .seeks_separation = true, .weights = weights()};
  const std::vector<Case>& mutants = family.mutants;
  return {.program = choices.percent(kPercentFromSeed)                          ? family.seed
                     : !mutants.empty() && choices.percent(kPercentFromMutants) ? choices.pick(mutants)
                                                                                : *family.core,
          .family = index,
          .weights = weights()};
}

bool SeedPool::separates_sizes(const Parent& parent, const Case& mutant) const {
  const std::scoped_lock lock(mutex_);
  const Family& family = families_[parent.family];
  return std::ranges::any_of(separations(family.seed, mutant), [&](const std::string& separation) {
    const auto tested = family.separations.find(separation);
    return tested == family.separations.end() || tested->second < kSeparationIsTested;
  });
}

void SeedPool::learn(const Parent& parent, const Mutant& mutant, std::optional<bool> reached, bool agrees) {
  const std::scoped_lock lock(mutex_);
  Family& family = families_[parent.family];
  if (family.core && reached && !parent.is_trimmed) {
    for (const std::size_t mutation : mutant.mutations) {
      ++tallies_[mutation].tried;
      tallies_[mutation].reached += *reached ? 1 : 0;
    }
  }
  if (parent.seeks_separation) {
    for (const std::string& separation : separations(family.seed, mutant.program))
      family.separations[separation] += reached.value_or(true) ? kSeparationIsTested : 1;
  }
  family.has_missed |= reached == false;
  if (parent.is_trimmed) family.trims_left -= kCostOfCompiledTrim;
  if (!reached.value_or(true)) return;
  if (!family.core || parent.is_trimmed) {
    family.core = mutant.program;
    family.mutants.clear();
    family.trims_left = reached ? kTrims : 0;
    has_reached_ = true;
  } else if (agrees) {
    if (family.mutants.size() == kMostMutants) family.mutants.erase(family.mutants.begin());
    family.mutants.push_back(mutant.program);
  }
}

}  // namespace conform
