#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "engine/eager/observation.h"
#include "engine/ops/effects.h"
#include "engine/program/program.h"

namespace conform {

// A named tensor at one moment.
struct Access {
  NameId name = kNoName;
  TensorInfo info;                    // For a write, the layout is the region written.
  std::vector<std::uint8_t> touched;  // For a write: if not empty, the elements of the region that changed.
};

// A tensor that a statement created or changed, in its state after the statement.
struct Product {
  Effect::Kind kind = Effect::Kind::Fresh;
  NameId name = kNoName;  // The result's name, or else the changed operand's; kNoName if it was dropped.
  TensorInfo info;
  Array value;
};

struct Step {
  enum class Phase : std::uint8_t { Setup, Warmup, Call, After };
  Phase phase = Phase::Call;
  int statement = 0;           // Index into its phase's statements.
  std::vector<Access> reads;   // Operands whose elements were needed. Taking a view reads nothing.
  std::vector<Access> writes;  // Existing memory that was written.
  std::vector<Product> products;

  // The names that refer to a different tensor or layout after the step. The first step of a scope lists all
  // of the scope's names.
  std::vector<Access> rebound;
  bool opens_scope = false;
};

template <class AnyCase>
auto& statements_in(AnyCase& program, Step::Phase phase) {
  return phase == Step::Phase::Setup   ? program.setup
         : phase == Step::Phase::After ? program.after
                                       : program.body;
}

// The phase's key in a case file.
inline const char* section_of(Step::Phase phase) {
  return phase == Step::Phase::Setup ? "setup" : phase == Step::Phase::After ? "after" : "program";
}

// Which statement read and wrote which memory. A statement that raises leaves no step.
struct Trace {
  std::vector<Step> steps;
  std::map<Observed, Access> observed;  // If the call returned.
};

// The steps, in order, that last wrote some byte of `access` before step `before`. For an observed tensor,
// pass steps.size(). Bytes that still hold input data have no such step.
std::vector<int> writers(const Trace& trace, const Access& access, int before);

}  // namespace conform
