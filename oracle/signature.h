#pragma once

#include <string>
#include <vector>

#include "engine/eager/analysis.h"
#include "oracle/verdict/symptom.h"

namespace conform {

// What a symptom looks like: its class, and what the statements that lead up to it do.
struct Outline {
  std::string symptom;             // "wrong", "accepted-write", "raises-3fa2c1"
  std::vector<std::string> roles;  // Sorted, each once: "assign", "view".
  std::vector<std::string> ops;    // Likewise.
  int statements = 0;

  // Whether a case with this outline may be one more showing of the minimal case with that one.
  bool contains(const Outline& minimal) const;

  auto operator<=>(const Outline&) const = default;
};

// Of any case in single assignment.
Outline outline_of(const Case& program, const Flow& flow, const Symptom& symptom);

// The same for a minimal case, with its ops only where they and not their roles are the cause.
Outline pattern_of(const Case& minimal, const Symptom& symptom, Dialect dialect);

// The name of the kind of finding or gap that a minimal case belongs to, fit for a folder: the symptom's
// class, then the statements' roles in order, as in "wrong-view-write".
std::string group_of(const Case& minimal, const Judgement& judgement, const Symptom& symptom,
                     Dialect dialect);

// The ops that a case calls, in order and fit for a file name: "unfold-neg_".
std::string op_names(const Case& program);

}  // namespace conform
