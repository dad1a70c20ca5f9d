// Checks that, in each dialect, any bytes become a program that passes the verifier, survives printing and
// parsing, and evaluates to what the generator predicted.

#include <algorithm>
#include <cstdint>

#include "engine/program/verifier.h"
#include "fuzz/generator/generator.h"
#include "fuzz/libfuzzer/default_flags.h"
#include "fuzz/libfuzzer/require.h"
#include "oracle/verdict/tolerance.h"

namespace conform {
namespace {

bool same_array(const Array& a, const Array& b) {
  return a.dtype == b.dtype && a.shape == b.shape && !first_mismatch(a, b);
}

void check(Generator& generator, Dialect dialect, std::span<const std::uint8_t> bytes) {
  Choices choices(bytes);
  const auto [program, predicted] = generator.generate(choices);
  const std::optional<std::string> fault = verify(program);
  require(!fault, fault.value_or(""), program);

  const std::string text = print_case(program);
  const Case parsed = parse_case(text, "printed");
  require(print_case(parsed) == text, "the printed case reads back differently", program);

  const Reference reference = evaluate(parsed, dialect);
  const Observation& seen = reference.observation;
  require(reference.status == predicted.status,
          "the status differs from what the generator predicted: " + seen.error, program);
  require(reference.status == Reference::Status::Defined || reference.status == Reference::Status::Illegal,
          "the program is neither defined nor illegal: " + seen.error, program);
  require(std::ranges::equal(seen.inputs, predicted.observation.inputs, same_array) &&
              std::ranges::equal(seen.outputs, predicted.observation.outputs, same_array) &&
              seen.aliases == predicted.observation.aliases,
          "the results differ from what the generator predicted", program);
}

}  // namespace
}  // namespace conform

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  conform::add_default_flags(*argc, *argv);
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace conform;
  static Generator torch({.dialect = Dialect::Torch});
  static Generator paddle({.dialect = Dialect::Paddle});
  check(torch, Dialect::Torch, {data, size});
  check(paddle, Dialect::Paddle, {data, size});
  return 0;
}
