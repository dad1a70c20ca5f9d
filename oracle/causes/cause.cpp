#include "oracle/causes/cause.h"

#include <algorithm>

namespace conform {
namespace {

constexpr std::size_t kMostPatterns = 32;

bool is_aliased(const Pattern& pattern) {
  return std::ranges::any_of(pattern.memories,
                             [](const Words& traits) { return traits.contains(memory_trait::kAliased); });
}

bool has_step_with(const Pattern& pattern, const std::string& trait) {
  return std::ranges::any_of(pattern.steps,
                             [&](const Pattern::Step& step) { return step.traits.contains(trait); });
}

// The ops of each step that is not a wildcard. If `other` is a bug in what a single op computes, a write that
// any of several ops can do is left out, because it says nothing about that bug.
std::vector<Words> essential_ops(const Pattern& pattern, const Pattern& other) {
  const bool only_computes = other.steps.size() == 1 && other.steps[0].role == step_role::kPure;
  std::vector<Words> essential;
  for (const Pattern::Step& step : pattern.steps) {
    if (only_computes && pattern.steps.size() > 1 && step.role == step_role::kWrite && step.ops.size() > 1)
      continue;
    if (!step.ops.empty()) essential.push_back(step.ops);
  }
  return essential;
}

Words roles_of(const Pattern& pattern) {
  Words roles;
  for (const Pattern::Step& step : pattern.steps) roles.insert(step.role);
  return roles;
}

// Whether the bug lies in what is done to memory, and not in what one op computes.
bool is_about_memory(const Pattern& pattern) {
  if (is_wrong_sharing(pattern.symptom)) return true;
  return is_wrong_result(pattern.symptom) && pattern.steps.size() > 1 &&
         roles_of(pattern) != Words{step_role::kPure};
}

// Whether each set of ops in `part` has an op in common with some set in `whole`.
bool is_among(const std::vector<Words>& part, const std::vector<Words>& whole) {
  return std::ranges::all_of(part, [&](const Words& ours) {
    return std::ranges::any_of(
        whole, [&](const Words& theirs) { return std::ranges::find_first_of(ours, theirs) != ours.end(); });
  });
}

// Whether `mistraced` raises on any use of an op's result, which means that the op was traced wrongly, and
// `other` also uses the result of that op.
bool uses_mistraced_result(const Pattern& mistraced, const Pattern& other) {
  if (mistraced.steps.size() != 2 || other.steps.size() != 2) return false;
  const Pattern::Step& first = mistraced.steps[0];
  const Pattern::Step& use = mistraced.steps[1];
  return first.role != step_role::kWrite && use.role != step_role::kWrite && use.ops.empty() &&
         is_among({first.ops}, {other.steps[0].ops});
}

bool calls_custom_op(const Pattern& pattern) {
  return std::ranges::find(pattern.steps, Words{kCustomOp}, &Pattern::Step::ops) != pattern.steps.end();
}

// A custom op represents any op that a user might define, so its bugs are distinguished by the kind of tensor
// that it writes to.
Words custom_op_destination(const Pattern& pattern) {
  Words traits;
  const auto write = std::ranges::find(pattern.steps, Words{kCustomOp}, &Pattern::Step::ops);
  if (write == pattern.steps.end() || !write->traits.contains(step_trait::kThroughView)) return traits;
  traits.insert(step_trait::kThroughView);
  if (pattern.memories[write->memory].contains(memory_trait::kSliced)) traits.insert(memory_trait::kSliced);
  for (const Pattern::Step& step : pattern.steps) {
    if (step.traits.contains(step_trait::kRetypes)) traits.insert(step_trait::kRetypes);
  }
  return traits;
}

bool are_alike(const Pattern& a, const Pattern& b, bool pass_is_blamed) {
  const bool same_timing =
      has_step_with(a, step_trait::kAfterCall) == has_step_with(b, step_trait::kAfterCall);
  // For a wrong autograd state, the error is only a description such as "may not be written". Two bugs can
  // share it, so they must also agree on whether they need a statement after the call.
  if (have_same_error(a, b)) return a.symptom != Symptom::Autograd || same_timing;
  // A compiler either checks the version counters of saved tensors or doesn't, whichever ops saved them.
  if (a.symptom == Symptom::Stale && b.symptom == Symptom::Stale) return same_timing;
  if (a.conditions != b.conditions || is_aliased(a) != is_aliased(b)) return false;
  const bool both_raise = a.symptom == Symptom::Raises && b.symptom == Symptom::Raises;
  if (both_raise && (uses_mistraced_result(a, b) || uses_mistraced_result(b, a))) return true;
  if (pass_is_blamed && a.symptom == b.symptom && is_about_memory(a) &&
      calls_custom_op(a) == calls_custom_op(b) &&
      std::ranges::equal(a.steps, b.steps, {}, &Pattern::Step::role, &Pattern::Step::role))
    return true;

  const std::vector<Words> ours = essential_ops(a, b);
  const std::vector<Words> theirs = essential_ops(b, a);
  if (a.error != b.error) return both_raise && !a.conditions.empty() && !ours.empty() && ours == theirs;
  if (a.symptom != b.symptom && !(is_silent(a.symptom) && is_silent(b.symptom))) return false;
  if (custom_op_destination(a) != custom_op_destination(b)) return false;
  if (ours.empty() || theirs.empty()) return ours == theirs && roles_of(a) == roles_of(b);
  return is_among(ours, theirs) || is_among(theirs, ours);
}

bool is_covered(const Cause& cause, const Cause& by) {
  const auto contains = [](const Pattern& pattern, const Pattern& part) {
    return (pattern.symptom == part.symptom ||
            (part.symptom == Symptom::Wrong && is_wrong_result(pattern.symptom))) &&
           find_pattern(part, pattern);
  };
  return std::ranges::find_first_of(cause.patterns, by.covers, contains) != cause.patterns.end();
}

bool is_identified_by(const Cause& cause, const BugSignature& signature) {
  return signature.identifies_a_bug() && std::ranges::any_of(cause.signatures, [&](const BugSignature& own) {
           return own.identifies_a_bug() && own.is_at(signature);
         });
}

// The same signature is not enough: the conditions must be equal too. For example, a bug in `clone` that
// needs a lazily negated argument is different from one that doesn't.
bool share_signature(const Cause& a, const Cause& b) {
  const bool share_conditions = std::ranges::find_first_of(a.patterns, b.patterns, {}, &Pattern::conditions,
                                                           &Pattern::conditions) != a.patterns.end();
  return std::ranges::any_of(a.signatures, [&](const BugSignature& own) {
    return is_identified_by(b, own) && (share_conditions || own.stage == kErrorStage);
  });
}

}  // namespace

std::string signature_text(const Cause& cause) {
  if (!cause.signatures.empty() && (cause.passes.empty() || !cause.signatures[0].op.empty()))
    return to_string(cause.signatures[0]);
  return to_string(BugSignature{cause.stage, join(cause.passes)});
}

const Cause* cause_at(const BugSignature& signature, std::span<const Cause> causes) {
  const auto has_it = [&](const Cause& cause) { return is_identified_by(cause, signature); };
  return std::ranges::count_if(causes, has_it) == 1 ? &*std::ranges::find_if(causes, has_it) : nullptr;
}

bool is_race(const Cause& cause) {
  return std::ranges::any_of(cause.patterns, [](const Pattern& pattern) {
    return pattern.conditions.contains(case_condition::kRace);
  });
}

bool same_cause(const Cause& a, const Cause& b) {
  if (share_signature(a, b)) return true;
  if (a.stage != b.stage) return false;
  // Which ops a race corrupts depends on timing, so races are compared by their passes alone.
  if ((is_race(a) || is_race(b)) && !a.passes.empty() && a.passes == b.passes) return true;
  if (!a.simulation.fault.empty() && !b.simulation.fault.empty())
    return a.simulation.fault == b.simulation.fault &&
           (a.passes == b.passes || a.simulation.is_trusted() || b.simulation.is_trusted());
  if (a.passes != b.passes || (a.passes.empty() && (a.simulation.is_exact() || b.simulation.is_exact())))
    return false;
  const auto alike = [&](const Pattern& x, const Pattern& y) { return are_alike(x, y, !a.passes.empty()); };
  return is_covered(a, b) || is_covered(b, a) ||
         std::ranges::find_first_of(a.patterns, b.patterns, alike) != a.patterns.end();
}

std::vector<std::string> switch_for(const Cause& cause, const TargetInfo& target) {
  for (const TargetPass& pass : target.passes) {
    if (cause.passes.contains(pass.name)) return {pass.name};
  }
  return {};
}

void absorb(Cause& cause, const Cause& other) {
  const bool complete = cause.simulation.complete && cause.simulation.fault == other.simulation.fault;
  if (cause.simulation.fault.empty()) cause.simulation = other.simulation;
  cause.simulation.complete = complete;
  for (const Pattern& pattern : other.patterns) {
    if (cause.patterns.size() < kMostPatterns && std::ranges::count(cause.patterns, pattern) == 0)
      cause.patterns.push_back(pattern);
  }
  for (const BugSignature& signature : other.signatures) {
    const auto is_same = [&](const BugSignature& own) { return own.is_at(signature); };
    if (cause.signatures.size() < kMostPatterns && std::ranges::none_of(cause.signatures, is_same))
      cause.signatures.push_back(signature);
  }
  if (cause.covers.empty()) cause.covers = other.covers;
  cause.seen_with.insert(other.seen_with.begin(), other.seen_with.end());
}

}  // namespace conform
