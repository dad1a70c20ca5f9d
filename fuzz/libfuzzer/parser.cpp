// Checks that any text is either rejected with a CaseError, or is a case that survives printing and parsing
// and can be evaluated.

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
  // This is the only way to test the ops on arguments that the generator would never draw.
  for (const Dialect dialect : {Dialect::Torch, Dialect::Paddle}) evaluate(program, dialect);
  return 0;
}
