// Bytes become a program, which must mean the same eagerly and under the built-in compiler.
// libFuzzer passes flags with two dashes through: --dialect=paddle, and --fault=NAME, repeatable.

#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <stdexcept>

#include "engine/compiler/graph_verifier.h"
#include "engine/targets/builtin.h"
#include "fuzz/generator/generator.h"
#include "fuzz/libfuzzer/mutator.h"
#include "fuzz/libfuzzer/require.h"
#include "oracle/verdict.h"

namespace conform {
namespace {

CompilerOptions parse_flags(std::span<char*> words) {
  CompilerOptions options;
  for (const std::string_view word : words) {
    const std::string_view value = word.substr(word.find('=') + 1);
    if (word.starts_with("--fault=")) {
      options.faults.emplace_back(value);
    } else if (const auto dialect = parse_dialect(value); dialect && word.starts_with("--dialect=")) {
      options.dialect = *dialect;
    } else if (word.starts_with("--")) {
      throw std::invalid_argument(
          fmt::format("unknown flag '{}'; expected --fault=NAME, --dialect=torch or --dialect=paddle", word));
    }
  }
  // A planted fault is to be found by what it computes, not by the graph that it breaks.
  if (options.faults.empty()) options.inspect = require_valid;
  return options;
}

struct Harness {
  explicit Harness(const CompilerOptions& options)
      : generator({.dialect = options.dialect}), target(make_builtin(options)) {}
  Generator generator;
  std::unique_ptr<Target> target;
};

// libFuzzer's entry points take no context. The first call's flags count.
Harness& harness(std::span<char*> words = {}) {
  static Harness only(parse_flags(words));
  return only;
}

}  // namespace
}  // namespace conform

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's signatures.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  try {
    conform::harness({*argv, static_cast<std::size_t>(*argc)});
  } catch (const std::invalid_argument& error) {
    fmt::print(stderr, "fuzz-differential: {}\n", error.what());
    std::_Exit(2);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace conform;
  auto& [generator, target] = harness();
  Choices choices({data, size});
  auto [program, reference] = generator.generate(choices);
  const Judgement judgement = judge(program, std::move(reference), *target);
  if (judgement.verdict != Verdict::Agree) {
    const std::string kinds = fmt::format("{}", fmt::join(kind_names(judgement), ", "));
    require(false, fmt::format("{}: {}{}", to_string(judgement.verdict), kinds, judgement.rule), program);
  }
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                               unsigned seed) {
  using namespace conform;
  static const int plain = atoi(getenv("PLAIN"));
  Choices random(seed, 0);
  if (random.percent(plain)) return LLVMFuzzerMutate(data, size, room);
  return mutate_statements(harness().generator, random, {data, room}, size);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second, std::size_t second_size,
                                                 std::uint8_t* out, std::size_t room, unsigned seed) {
  using namespace conform;
  static const int cross = atoi(getenv("CROSS"));
  if (!cross) return 0;
  Choices random(seed, 0);
  return cross_statements(harness().generator, random, {first, first_size}, {second, second_size},
                          {out, room});
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
