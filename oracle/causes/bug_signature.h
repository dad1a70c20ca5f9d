#pragma once

#include <optional>
#include <string>

#include "oracle/verdict/verdict.h"

namespace conform {

// Where a compiler goes wrong. For an error the stage is "error", the pass is the function that raised it,
// and the op is the gist of its message.
struct BugSignature {
  std::string stage;
  std::string pass;
  std::string op;
  bool is_shared = false;  // The corpus has several bugs here.

  // A pass may have several bugs, so only a signature that names an op can identify one.
  bool identifies_a_bug() const { return !op.empty() && !is_shared; }
  bool is_at(const BugSignature& other) const {
    return stage == other.stage && pass == other.pass && op == other.op;
  }
};

inline constexpr const char* kErrorStage = "error";

// "backend: remove_noop_ops: aten.clone"
std::string to_string(const BugSignature& signature);

struct Located {
  BugSignature signature;
  int statement = -1;  // The statement of the body that the wrong node comes from, or -1 if unknown.
};

// Finds where a difference arises, or returns nothing if the target can't tell. It takes no compile for an
// error, one for a wrong graph, and two for wrong generated code.
std::optional<Located> locate(const Case& program, const Judgement& judgement, const Difference& difference,
                              Target& target, RunOptions options);

}  // namespace conform
