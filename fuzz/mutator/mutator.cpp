#include "fuzz/mutator/mutator.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/eager/analysis.h"
#include "engine/eager/uses.h"
#include "engine/program/case_file.h"
#include "engine/program/verifier.h"
#include "fuzz/generator/workspace.h"
#include "oracle/reducer/repair.h"

namespace conform {
namespace {

constexpr int kMostMutations = 3;
constexpr int kTriesOfMutation = 6;
constexpr int kMostMutatedStatements = 40;  // A longer case may only shrink.

std::int64_t largest_tensor(const Observation& seen) {
  std::int64_t largest = 0;
  for (const Observed tensor : seen.tensors()) largest = std::max(largest, seen.at(tensor).numel());
  return largest;
}

// How an op treats NaN and infinities is often unspecified, and a fused kernel may overflow elsewhere.
bool has_finite_outputs(const Observation& seen) { return std::ranges::all_of(seen.outputs, all_finite); }

// Whether the calls get different arguments, and two arguments of one call share memory. A pass sees only the
// graph of the first call, so it is not at fault if the compiler reuses that graph for other aliases. A
// baseline doesn't reveal that, since it may get such a program right by chance.
bool varies_aliases_between_calls(const Case& original, Dialect dialect) {
  if (std::ranges::count(original.warmup, original.args) == std::ssize(original.warmup)) return false;
  const Analysis analysis(original, dialect);
  const auto has_aliases = [&](const std::vector<NameId>& call) {
    return analysis.has_aliased_arguments(call);
  };
  return has_aliases(analysis.program().args) || std::ranges::any_of(analysis.program().warmup, has_aliases);
}

// Draws without replacement, and returns the indices in ascending order.
std::vector<std::size_t> draw_mutations(std::vector<int> weights, Choices& choices) {
  std::vector<std::size_t> drawn;
  for (int count = choices.between(1, kMostMutations); count > 0; --count) {
    const int total = std::accumulate(weights.begin(), weights.end(), 0);
    if (total == 0) break;
    std::size_t index = 0;
    for (int rest = choices.below(total); rest >= weights[index];) rest -= weights[index++];
    weights[index] = 0;
    drawn.push_back(index);
  }
  std::ranges::sort(drawn);
  return drawn;
}

}  // namespace

bool Mutator::is_acceptable(const Generated& candidate, const Generated& parent) const {
  const auto& [program, reference] = candidate;
  const Observation& seen = reference.observation;
  const Observation& before = parent.reference.observation;
  return reference.status == Reference::Status::Defined && !program.body.empty() &&
         (parent.reference.guesses_layout || !reference.guesses_layout) &&
         (is_reliable(seen) || !is_reliable(before)) &&
         (has_finite_outputs(seen) || !has_finite_outputs(before)) &&
         statement_count(program) <= std::max(statement_count(parent.program), kMostMutatedStatements) &&
         largest_tensor(seen) <= std::max(largest_tensor(before), kMostElements) &&
         (!varies_aliases_between_calls(program, options_.dialect) ||
          varies_aliases_between_calls(parent.program, options_.dialect)) &&
         !outside_scope(program, options_.dialect, options_.scope);
}

bool Mutator::apply(const mutator::Mutation& mutation, Generated& current, Choices& choices) const {
  mutator::Draft draft(current.program, options_, menu_, choices);
  Case& program = draft.program;
  const std::string before = print_case(program);
  Reference reference;
  try {
    if (!mutation.mutate(draft)) return false;
    std::ranges::sort(program.inputs, {}, [&](const Input& input) { return program.names[input.name]; });
    if (verify(program) || print_case(program) == before) return false;
    reference = evaluate(program, options_.dialect);
    if (mutation.changes_shapes) {
      reducer::repair(program, reference, options_.dialect,
                      [](const Reference& result) { return result.status == Reference::Status::Defined; });
    }
  } catch (const CaseError&) {
    return false;
  } catch (const EngineError&) {
    return false;
  }
  Generated candidate{std::move(program), std::move(reference)};
  if (!is_acceptable(candidate, current)) return false;
  current = std::move(candidate);
  return true;
}

std::optional<Mutant> Mutator::mutate(const Case& parent, Choices& choices, std::vector<int> weights) const {
  const std::span<const mutator::Mutation> table = mutator::mutation_table();
  if (weights.empty()) std::ranges::transform(table, std::back_inserter(weights), &mutator::Mutation::weight);
  Mutant mutant{{parent, evaluate(parent, options_.dialect)}};
  if (parent.body.empty() || mutant.reference.status != Reference::Status::Defined) return std::nullopt;
  for (const std::size_t index : draw_mutations(std::move(weights), choices)) {
    for (int tries = 0; tries < kTriesOfMutation; ++tries) {
      if (!apply(table[index], mutant, choices)) continue;
      mutant.mutations.push_back(index);
      break;
    }
  }
  return mutant.mutations.empty() ? std::nullopt : std::optional(std::move(mutant));
}

}  // namespace conform
