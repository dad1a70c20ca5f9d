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

// A tensor that a statement made or changed, as it stands afterwards.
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

  // The names that stand for another tensor or layout afterwards. At a scope's first step, all of its names.
  std::vector<Access> rebound;
  bool opens_scope = false;
};

template <class AnyCase>
auto& statements_in(AnyCase& program, Step::Phase phase) {
  return phase == Step::Phase::Setup   ? program.setup
         : phase == Step::Phase::After ? program.after
                                       : program.body;
}

// As the key of a case file.
inline const char* section_of(Step::Phase phase) {
  return phase == Step::Phase::Setup ? "setup" : phase == Step::Phase::After ? "after" : "program";
}

// Which statement read and wrote which memory. A statement that raises leaves no step.
struct Trace {
  std::vector<Step> steps;
  std::map<Observed, Access> observed;  // If the call returned.
};

// The earlier steps, in order, whose results or writes are the last word on some byte that `access`
// covers, just before step `before` (steps.size() for what is observed). Input data have no step.
std::vector<int> writers(const Trace& trace, const Access& access, int before);

}  // namespace conform
