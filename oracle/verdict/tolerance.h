#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/eager/reference.h"

namespace conform {

// Two numbers are close if |actual - expected| <= absolute + relative * |expected|.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

// The framework's defaults; zero for bool and the integers.
Tolerance default_tolerance(DType dtype, Dialect dialect);

// The same, but for float64, whose defaults would pass a result that went through float32.
Tolerance strict_tolerance(DType dtype, Dialect dialect);

// For a result of which the engine can't say how it was rounded: that of the narrowest float in the case.
Tolerance unguided_tolerance(const Case& program, DType dtype, Dialect dialect);

// The first element at which two arrays of one dtype and shape are not close. NaN equals NaN, and -0
// equals 0.
std::optional<std::int64_t> first_mismatch(const Array& expected, const Array& actual,
                                           Tolerance tolerance = {});

// Tells rounding noise from a wrong value, by evaluating the case in float64 and with its roundings
// disturbed. Those evaluations are made on first need, and once.
class Noise {
 public:
  Noise(const Case& program, Dialect dialect) : program_(program), dialect_(dialect) {}

  // The first element of `suspect` that is not close to `trusted`, is further than it from the float64
  // result, and is far beyond what rounding could do. `native` is the engine's own value for `tensor`.
  // All three have one dtype and shape.
  std::optional<std::int64_t> first_wrong(Observed tensor, const Array& native, const Array& trusted,
                                          const Array& suspect, Tolerance tolerance);

  const Case& program() const { return program_; }
  Dialect dialect() const { return dialect_; }

 private:
  void evaluate_once();

  const Case& program_;
  Dialect dialect_;
  Observation wide_;
  std::vector<Observation> jittered_;
};

}  // namespace conform
