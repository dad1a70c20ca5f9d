#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace conform {

// The kind of precondition that an illegal statement violates.
enum class Precondition : std::uint8_t { DType, Shape, Index, Aliasing };

// The base of the four reasons for which the engine can stop at a statement.
struct EngineError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Eager mode rejects the statement.
struct Illegal : EngineError {
  Illegal(Precondition broken, const std::string& message) : EngineError(message), broken(broken) {}
  Precondition broken;
};

// Correct implementations may disagree about the statement's result. The message names the rule that applies.
struct Undefined : EngineError {
  using EngineError::EngineError;
};

// The dialect has no such op, form or dtype, or the engine doesn't model this use of it.
struct Unsupported : EngineError {
  using EngineError::EngineError;
};

// The program exceeds a size limit, such as kMaxRank or kMaxElements.
struct TooLarge : EngineError {
  using EngineError::EngineError;
};

}  // namespace conform
