#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/eager/reference.h"

namespace conform {

// Measures the rounding noise of a case's tensors, and judges them by the rule of rounding.h: each element by
// itself, and then the whole tensor. Each `first_wrong` function takes arrays of one dtype and shape, and
// gives an element that is wrong, if there is one.
class Noise {
 public:
  Noise(const Case& program, Dialect dialect) : program_(program), dialect_(dialect) {}

  // For a tensor of which the engine has the value `native`. The noise comes from evaluating the case in
  // float64 and with its roundings disturbed, which is done on first need. An element of `suspect` that is
  // nearer than that of `trusted` to the float64 result is never wrong.
  std::optional<std::int64_t> first_wrong(Observed tensor, const Array& native, const Array& trusted,
                                          const Array& suspect);

  // For a tensor that the engine doesn't model. It is taken to be as precise as the narrowest float in the
  // case.
  std::optional<std::int64_t> first_wrong_unmodelled(const Array& eager, const Array& compiled);

  // The engine computes no gradients, so the worker measures their noise, element by element, in `spread`.
  std::optional<std::int64_t> first_wrong_gradient(const Array& eager, const Array& compiled,
                                                   const Array* spread);

  // The largest error, as a fraction of a tensor's norm, that would have passed in the tensors judged so far.
  double unseen_error() const { return unseen_error_; }
  void forget_unseen_error() { unseen_error_ = 0; }

  const Case& program() const { return program_; }
  Dialect dialect() const { return dialect_; }

 private:
  struct Element {
    double value = 0;
    double error = 0;
    double noise = 0;
  };

  void evaluate_once();
  std::optional<std::int64_t> judge(std::span<const Element> elements, DType dtype);

  const Case& program_;
  Dialect dialect_;
  Observation wide_;
  std::vector<Observation> jittered_;
  double unseen_error_ = 0;
};

}  // namespace conform
