#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/eager/analysis.h"
#include "engine/support/messages.h"
#include "oracle/verdict/symptom.h"

namespace conform {

// What a minimal case can't do without: what its function does to which memory, without names, shapes or
// numbers, and what comes of that.
struct Pattern {
  struct Step {
    std::string role;        // "pure", "view", "write", "metadata" or "retype"
    Words ops;               // Any one of these; or if there are none, any op of the role.
    Words traits;            // "out", "keywords", "through-view", "no-op", "returned", "illegal", "bool"...
    int memory = 0;          // That which it makes, views or changes.
    std::vector<int> reads;  // That of its other operands.
    bool operator==(const Step&) const = default;
  };
  Symptom symptom = Symptom::Wrong;
  std::string error;            // As `error_of` gives it.
  std::vector<Step> steps;      // One for each statement of the body, and then of `after`.
  std::vector<Words> memories;  // "input", "aliased" (between arguments), "sliced" (an argument is a view)
  Words conditions;             // "dynamic", "warmup", "backward"..., and options: "max_fusion_size=2"

  bool operator==(const Pattern&) const = default;
};

inline constexpr const char* kCustomOp = "custom_op";
inline constexpr const char* kRace = "race";  // The condition of a case that diverges only sometimes.

// What a step calls an op: synonyms such as `sub` and `subtract` are one, and so are all custom ops.
std::string pattern_name(const Op& op);

// What ids and titles call a statement's op: "sub_", "subtract", "custom_op".
std::string shown_name(const Statement& statement);

// All that a case has, for one of its differences. Every step names its op. The analysis must have the
// values.
Pattern pattern_of(const Analysis& analysis, const Judgement& judgement, const Difference& difference);

// The pattern without the operands that link no steps, or the steps that only keep an aliased argument in the
// graph, and with its memory numbered in order of use.
Pattern tightened(Pattern pattern);

// Whether `whole` has the conditions that the pattern needs, such as dynamic shapes.
bool meets_conditions(const Pattern& pattern, const Pattern& whole);

// The steps of `whole`, in order but for views, that do what the pattern's steps do, to memory that is shared
// in the same way. If `bearing` marks some steps, one of those has to be among them.
std::optional<std::vector<int>> find_pattern(const Pattern& pattern, const Pattern& whole,
                                             const std::vector<bool>& bearing = {});

// Whether both have one symptom and one error, of enough words to tell one check of a compiler from another.
bool have_one_error(const Pattern& a, const Pattern& b);

}  // namespace conform
