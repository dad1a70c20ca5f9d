#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "oracle/verdict/verdict.h"

namespace conform {

// One thing that is wrong with a case: what the reducer keeps. A divergence has one for each difference.
struct Symptom {
  Gap gap = Gap::None;  // If set, the symptom is that reference gap, and `kind` and `side` mean nothing.
  Kind kind = Kind::Value;
  Side side = Side::Neither;  // The one that raised, crashed or hung, or in which tensors share memory.
  std::string error;          // The gist of the error, if there is one.
  int tensor = -1;            // The one that differs, numbered as in Difference, if there is one.

  // Both sides returned, and a tensor's shape, dtype or contents differ.
  bool is_wrong_result() const { return gap == Gap::None && kind >= Kind::Shape && kind <= Kind::Mutation; }

  // Eager raises and static returns.
  bool is_illegal_accepted() const {
    return gap == Gap::None && kind == Kind::Legality && side == Side::Eager;
  }

  // Equal but for the tensor.
  bool is_like(const Symptom& other) const {
    return gap == other.gap && kind == other.kind && side == other.side && error == other.error;
  }
};

// Those of a divergence, the weightiest first. Empty for any other verdict.
std::vector<Symptom> symptoms_of(const Judgement& judgement);

// The gist of the error of the side that raised or crashed, in the framework's own words.
std::string framework_error(const Judgement& judgement);

// That of a judgement's reference gap.
Symptom gap_symptom(const Judgement& judgement);

// The name of the input or output that has that number, or kNoName for -1.
NameId name_of_tensor(const Case& program, int tensor);

// An error's first words, without what changes as a case shrinks: numbers, shapes, dtypes, names that are
// quoted, private or of one letter, and those of in-place ops.
std::string error_gist(std::string_view error);

// The gist of why the engine finds a case illegal.
std::string gist_of_rejection(const Reference& reference);

}  // namespace conform
