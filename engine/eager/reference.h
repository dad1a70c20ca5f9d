#pragma once

#include <cstdint>
#include <string>

#include "engine/eager/observation.h"
#include "engine/eager/trace.h"
#include "engine/ops/effects.h"
#include "engine/program/program.h"
#include "engine/tensor/errors.h"

namespace conform {

// The result of running a case on the reference engine.
struct Reference {
  enum class Status : std::uint8_t { Defined, Illegal, Undefined, Unsupported, TooLarge };
  Status status = Status::Defined;

  // If the status is Defined, the run returned and each array records its reliability. Otherwise the run
  // raised, and the error includes the location: "program line 3: add_: cannot write float32 into int64
  // tensor 'x'".
  Observation observation;

  std::string rule;                           // Undefined, Unsupported, TooLarge: the reason alone.
  Precondition broken = Precondition::DType;  // Illegal: the kind of precondition that failed.
  Step::Phase phase = Step::Phase::Call;      // Unless Defined: the phase in which it stopped.
  int statement = -1;                         // Where it stopped; -1 if only the results are undefined.
  bool guesses_layout = false;                // See Outcome. The generator never produces such a case.
  Trace trace;                                // Filled in only with EvalOptions::trace.
};

struct EvalOptions {
  bool trace = false;
  Rounding rounding;
};

// Runs a verified case eagerly: the setup, the warm-up calls, the call, then `after`. It does not compute
// gradients. It never throws an EngineError, but reports it in the status.
Reference evaluate(const Case& program, Dialect dialect, const EvalOptions& options = {});

}  // namespace conform
