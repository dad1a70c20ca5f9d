#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/eager/analysis.h"

namespace conform {

// Sorted, and each once.
using Words = std::vector<std::string>;
void add_word(Words& words, const std::string& word);
bool has_word(const Words& words, std::string_view word);
Words common_words(const Words& a, const Words& b);

// What a function does to which memory, without names, shapes or numbers. A reduced case has no trait that
// its bug can do without, so its pattern says what to look for in other programs.
struct Pattern {
  struct Step {
    std::string role;        // "pure", "view", "write", "metadata" or "retype"
    Words ops;               // Any one of these; or if there are none, any op of the role.
    Words traits;            // "out", "keywords", "through-view", "no-op", "returned", "illegal", "bool"...
    int memory = 0;          // That which it makes, views or changes.
    std::vector<int> reads;  // That of its other operands.
    bool operator==(const Step&) const = default;
  };
  std::vector<Step> steps;      // One for each statement of the body.
  std::vector<Words> memories;  // "input", "aliased" (between arguments), "sliced" (an argument is a view)
  Words conditions;             // "dynamic", "warmup"

  bool operator==(const Pattern&) const = default;
};

// Of a case in single assignment, whose flow has the values. Every step names its op.
Pattern sketch_of(const Case& program, const Flow& flow);

// The sketch without the operands that link no steps, or the steps that only keep an aliased argument in the
// graph, and with its memory numbered in order of use.
Pattern tightened(Pattern sketch);

// The steps of the sketch, in order but for views, that do what the pattern's steps do, to memory that is
// shared in the same way. If `bearing` marks some steps, one of those has to be among them.
std::optional<std::vector<int>> find_pattern(const Pattern& pattern, const Pattern& sketch,
                                             const std::vector<bool>& bearing = {});

// A line for each step and each condition, for people.
std::vector<std::string> describe(const Pattern& pattern);

}  // namespace conform
