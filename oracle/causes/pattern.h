#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/eager/analysis.h"
#include "engine/support/messages.h"
#include "oracle/verdict/symptom.h"

namespace conform {

// The essence of a minimal case: which kinds of op touch which blocks of memory, and the symptom that
// results. It has no names, shapes or numbers. The same type describes a whole program, in which
// `find_pattern` can search for a cause's pattern.
struct Pattern {
  struct Step {
    std::string role;  // One of `step_role`.
    // Any one of these ops matches. If it is empty, the step is a wildcard for any op of the role.
    Words ops;
    // From `step_trait`, plus the enclosing blocks ("loop") and a dtype other than float32 ("bool").
    Words traits;
    int memory = 0;          // The index in `memories` of the block that it creates, views or changes, or -1.
    std::vector<int> reads;  // The blocks of its other operands.
    bool operator==(const Step&) const = default;
  };
  Symptom symptom = Symptom::Wrong;
  std::string error;        // As `error_of` gives it.
  std::vector<Step> steps;  // One for each statement of the body, and then of `after`.
  // For each block of memory: its `memory_trait`s, plus its kind of state ("buffer").
  std::vector<Words> memories;
  Words conditions;  // From `case_condition`, plus compiler options ("max_fusion_size=2").

  bool operator==(const Pattern&) const = default;
};

// The words that patterns are made of. They are stored in case files, so their text must not change.

// These are to_string(Role).
namespace step_role {
inline constexpr const char* kPure = "pure";
inline constexpr const char* kView = "view";
inline constexpr const char* kWrite = "write";
inline constexpr const char* kMetadata = "metadata";
inline constexpr const char* kRetype = "retype";
}  // namespace step_role

namespace step_trait {
inline constexpr const char* kOut = "out";                   // It is called with out=.
inline constexpr const char* kKeywords = "keywords";         // Its first argument is passed by keyword.
inline constexpr const char* kByTensor = "by-tensor";        // It is a subscript with a tensor index.
inline constexpr const char* kByNumber = "by-number";        // An operand is a Python number in a variable.
inline constexpr const char* kForeach = "foreach";           // It writes to a list of tensors.
inline constexpr const char* kIllegal = "illegal";           // Eager mode rejects it.
inline constexpr const char* kEmpty = "empty";               // Its main operand has no elements.
inline constexpr const char* kZeroDim = "0-d";               // Its main operand has no dimensions.
inline constexpr const char* kAfterCall = "after-call";      // It runs after the compiled function returns.
inline constexpr const char* kThroughView = "through-view";  // It writes to a view made in the body.
inline constexpr const char* kRetypes = "retypes";           // It is a view with another dtype.
inline constexpr const char* kNoOp = "no-op";                // Its result equals its operand.
inline constexpr const char* kReturned = "returned";         // The function returns its result.
inline constexpr const char* kUnused = "unused";             // Nothing uses its result.
// It calls a transformed function whose body writes in place. The step also has the names of the transforms
// ("grad"), and a trait for each op that writes ("writes-inside-by-setitem").
inline constexpr const char* kWritesInside = "writes-inside";
}  // namespace step_trait

namespace memory_trait {
inline constexpr const char* kInput = "input";      // An argument lies in this block.
inline constexpr const char* kAliased = "aliased";  // Several arguments do.
inline constexpr const char* kSliced = "sliced";    // One of those arguments is a view.
}  // namespace memory_trait

// The constructs have more; see `conditions_of`.
namespace case_condition {
inline constexpr const char* kDynamic = "dynamic";        // It is compiled with dynamic shapes.
inline constexpr const char* kWarmup = "warmup";          // It has a warm-up call.
inline constexpr const char* kConjugated = "conjugated";  // An argument is conjugated lazily.
inline constexpr const char* kNegated = "negated";        // An argument is negated lazily.
inline constexpr const char* kThreads = "threads";        // It runs on several threads.
inline constexpr const char* kRace = "race";              // It diverges only in some runs.
}  // namespace case_condition

inline constexpr const char* kCustomOp = "custom_op";

// An op's name in a pattern. Synonyms such as `sub` and `subtract` get the same name, and so do all custom
// ops.
std::string pattern_name(const Op& op);

// The name of a statement's op in ids and titles: "sub_", "subtract", "custom_op".
std::string display_name(const Statement& statement);

// The pattern of a whole case, for one of its differences. It has no wildcards. The analysis must have been
// made with values.
Pattern pattern_of(const Analysis& analysis, const Judgement& judgement, const Difference& difference);

// Removes the operands that link no two steps, and the steps that only keep an aliased argument in the graph.
// Then renumbers the blocks of memory in order of use.
Pattern normalized(Pattern pattern);

// Whether `whole` has the conditions that the pattern needs, such as dynamic shapes.
bool meets_conditions(const Pattern& pattern, const Pattern& whole);

// Searches `whole` for steps that match the pattern's steps and share memory in the same way, and returns
// their indices. They must be in the same order, except for views. If `relevant` is not empty, at least one
// of the matched steps must be marked in it.
std::optional<std::vector<int>> find_pattern(const Pattern& pattern, const Pattern& whole,
                                             const std::vector<bool>& relevant = {});

// Whether both have the same symptom and the same error, and the error is long enough (three words) to
// identify one check in a compiler.
bool have_same_error(const Pattern& a, const Pattern& b);

}  // namespace conform
