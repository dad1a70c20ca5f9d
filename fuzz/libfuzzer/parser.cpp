// Any text is either refused with a CaseError or is a case that prints, reads back the same and evaluates.

#include <cstdint>

#include "engine/eager/reference.h"
#include "fuzz/libfuzzer/require.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace conform;
  Case program;
  try {
    program = parse_case({reinterpret_cast<const char*>(data), size}, "input");
  } catch (const CaseError&) {
    return 0;
  }
  const std::string text = print_case(program);
  require(print_case(parse_case(text, "printed")) == text, "the printed case reads back differently",
          program);
  // Arguments that no generator would draw reach the ops only this way.
  for (const Dialect dialect : {Dialect::Torch, Dialect::Paddle}) evaluate(program, dialect);
  return 0;
}
