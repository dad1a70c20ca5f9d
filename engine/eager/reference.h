#pragma once

#include <cstdint>
#include <string>

#include "engine/eager/observation.h"
#include "engine/eager/trace.h"
#include "engine/ops/effects.h"
#include "engine/program/program.h"
#include "engine/tensor/errors.h"

namespace conform {

// The reference engine's word on a case.
struct Reference {
  enum class Status : std::uint8_t { Defined, Illegal, Undefined, Unsupported, TooLarge };
  Status status = Status::Defined;

  // Defined: it returned, and each array says how doubtful it is. Otherwise it raised, and the error
  // has the place: "program line 3: add_: cannot write float32 into int64 tensor 'x'".
  Observation observation;

  std::string rule;                           // Undefined, Unsupported, TooLarge: why, without the place.
  Precondition broken = Precondition::DType;  // Illegal: what kind of precondition.
  Step::Phase phase = Step::Phase::Call;      // Unless Defined: where it stopped;
  int statement = -1;                         // -1 if only showing the results is undefined.
  bool guesses_layout = false;                // See Outcome. The generator makes no such case.
  Trace trace;                                // Only on request.
};

struct EvalOptions {
  bool trace = false;
  Rounding rounding;
};

// Runs a verified case eagerly: setup, the warm-up calls, the call, then `after`. It knows nothing of
// gradients. Never throws an EngineError.
Reference evaluate(const Case& program, Dialect dialect, const EvalOptions& options = {});

}  // namespace conform
