#include "engine/tensor/errors.h"

#include <array>

namespace conform {

std::string_view to_string(Precondition precondition) {
  constexpr std::array<std::string_view, 4> kNames = {"dtype", "shape", "index", "aliasing"};
  return kNames[static_cast<std::size_t>(precondition)];
}

}  // namespace conform
