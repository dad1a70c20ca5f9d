#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// A language feature beyond straight-line tensor ops. A target may be unable to compile some of them.
enum class Construct : std::uint8_t {
  Gradients,
  GraphBreaks,
  State,
  Numbers,
  Branches,
  ControlFlowOps,
  Autocast,
  Checkpointing,
  Randomness,
  Hooks,
  Transforms,
  Exceptions,
  ModelBlocks
};
using Constructs = std::set<Construct>;

// A fact about a whole case that a bug may need.
struct Condition {
  std::string_view word;   // Its name in a cause's pattern. Case files store it, so it must not change.
  std::string_view title;  // As a finding's title says it: "with gradients".
  std::string_view need;   // As a report lists it: "a backward pass".
  bool (*holds)(const Case&);
};
inline constexpr std::string_view kBackwardCondition = "backward";
inline constexpr std::string_view kRequiresGradCondition = "requires_grad";

// All that the oracle and the reports know of a construct. Each default is the one that can't hide a bug. How
// the construct is generated is in fuzz/generator/constructs.cpp.
struct ConstructRecord {
  Construct construct;
  std::string_view name;  // As --with and target files spell it.
  bool (*is_in)(const Case&);
  // Takes the construct out, and may leave names undefined. It is null if that needs the case's values, in
  // which case a pass of the reducer does it.
  void (*remove)(Case&) = nullptr;
  bool (*can_be_packed)(const Case&) = nullptr;  // If null, a case with the construct is compiled alone.
  std::vector<Condition> conditions;             // Cases share a pack only if they meet the same ones.
  bool eager_may_reject = false;  // The framework has rules for it that the engine doesn't know.
  // The statements compute the same without it, so simulated bugs apply and each of the compiler's graphs can
  // be run again on its own.
  bool keeps_values = false;
};

// The records, in the order of the enum.
std::span<const ConstructRecord> construct_table();
inline const ConstructRecord& record_of(Construct construct) {
  return construct_table()[static_cast<std::size_t>(construct)];
}

inline std::string_view to_string(Construct construct) { return record_of(construct).name; }
std::vector<std::string> construct_names();
Construct parse_construct(const std::string& name);  // Throws CaseError.
Constructs constructs_of(const Case& program);
Constructs constructs_other_than(const Constructs& constructs);

// These ask the records of the case's constructs.
std::vector<Condition> conditions_of(const Case& program);
bool constructs_can_be_packed(const Case& program);
bool eager_may_reject(const Case& program);
bool constructs_keep_values(const Case& program);

// Removes `requires_grad`, the backward pass and all that exists only for it, such as `no_grad` and hooks.
void drop_gradients(Case& program);

// The indices of the results on which the case calls `retain_grad`.
std::vector<int> retained_results(const Case& program);

std::string_view to_string(Transform transform);  // "vmap"
std::vector<std::string> transform_names(const CustomOp& op);

std::string_view to_string(State state);  // "buffer"

// Whether some input needs a gradient.
bool has_gradients(const Case& program);

// Whether a buffer, a parameter or a captured variable is replaced between calls.
bool replaces_state(const Case& program);

// Returns the case with its state passed as ordinary arguments.
Case without_state(Case program);

// For each name, whether it holds a Python number.
std::vector<bool> number_names(const Case& program);

// The custom ops that the case calls, by name.
CustomOps custom_ops_of(const Case& program);

// Whether the case calls an op that is not in the op table, or has a complex128 input. Python ops don't
// count.
bool has_unmodelled_op_or_dtype(const Case& program);

// Whether the case is straight-line code of modelled ops and dtypes, with no construct and no `after`
// lines. Format 1 can express such a program.
bool uses_only_basic_features(const Case& program);

}  // namespace conform
