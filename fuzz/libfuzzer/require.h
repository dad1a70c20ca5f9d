#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <string_view>

#include "engine/program/case_file.h"

namespace conform {

// Unless `holds`, prints the reason and the case and aborts, so that libFuzzer saves the input.
inline void require(bool holds, std::string_view reason, const Case& program) {
  if (holds) return;
  fmt::print(stderr, "{}\n{}\n", reason, print_case(program));
  std::abort();
}

}  // namespace conform
