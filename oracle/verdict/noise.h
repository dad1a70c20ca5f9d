#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/eager/reference.h"

namespace conform {

// Measures the rounding noise of a case's tensors and applies the rule of rounding.h, first to each element
// and then to the whole tensor. Each `first_wrong` function takes arrays of the same dtype and shape, and
// returns the index of a wrong element if there is one.
class Noise {
 public:
  Noise(const Case& program, Dialect dialect) : program_(program), dialect_(dialect) {}

  // For a tensor that the engine has computed as `native`. The noise is measured, when first needed, by
  // evaluating the case in float64 and with randomly perturbed rounding. An element of `suspect` that is
  // closer to the float64 reference than the element of `trusted` is never wrong.
  std::optional<std::int64_t> first_wrong(Observed tensor, const Array& native, const Array& trusted,
                                          const Array& suspect);

  // For a tensor that the engine doesn't model. Its precision is assumed to be that of the narrowest float
  // dtype in the case.
  std::optional<std::int64_t> first_wrong_unmodelled(const Array& eager, const Array& compiled);

  // For a gradient. The engine computes no gradients, so the worker measures the noise of each element, which
  // is passed as `spread`.
  std::optional<std::int64_t> first_wrong_gradient(const Array& eager, const Array& compiled,
                                                   const Array* spread);

  // The largest error, as a fraction of a tensor's norm, that would have been accepted as rounding in the
  // tensors judged so far.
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
