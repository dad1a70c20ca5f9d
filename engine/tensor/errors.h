#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace conform {

// What a broken precondition is about.
enum class Precondition : std::uint8_t { DType, Shape, Index, Aliasing };
std::string_view to_string(Precondition precondition);

// The engine stops at a statement in one of the four ways below.
struct EngineError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Eager mode rejects the statement.
struct Illegal : EngineError {
  Illegal(Precondition broken, const std::string& message) : EngineError(message), broken(broken) {}
  Precondition broken;
};

// The statement has no single meaning. The message names the rule.
struct Undefined : EngineError {
  using EngineError::EngineError;
};

// The dialect has no such op, form or dtype, or the engine doesn't model this use of it.
struct Unsupported : EngineError {
  using EngineError::EngineError;
};

// A tensor would pass kMaxRank or kMaxElements.
struct TooLarge : EngineError {
  using EngineError::EngineError;
};

}  // namespace conform
