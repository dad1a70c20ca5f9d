// Turns the fuzzer's bytes into a program, and checks that it gives the same results eagerly and under the
// built-in compiler. libFuzzer passes on flags with two dashes: --dialect=paddle, --fault=NAME (repeatable),
// and --bytewise, which uses only libFuzzer's own mutations.

#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <stdexcept>

#include "engine/compiler/graph_verifier.h"
#include "engine/targets/builtin.h"
#include "fuzz/libfuzzer/default_flags.h"
#include "fuzz/libfuzzer/mutator.h"
#include "fuzz/libfuzzer/require.h"
#include "oracle/verdict/verdict.h"

namespace conform {
namespace {

constexpr int kBytewisePercent = 10;
constexpr int kCrossOverPercent = 15;

struct Harness {
  Mutator mutator;
  std::unique_ptr<Target> target;
  bool bytewise;
};

Harness parse_flags(std::span<char*> words) {
  CompilerOptions options;
  bool bytewise = false;
  for (const std::string_view word : words) {
    const std::string_view value = word.substr(word.find('=') + 1);
    if (word.starts_with("--fault=")) {
      options.faults.emplace_back(value);
    } else if (const auto dialect = parse_dialect(value); dialect && word.starts_with("--dialect=")) {
      options.dialect = *dialect;
    } else if (word == "--bytewise") {
      bytewise = true;
    } else if (word.starts_with("--")) {
      throw std::invalid_argument(fmt::format(
          "unknown flag '{}'; expected --fault=NAME, --dialect=torch, --dialect=paddle or --bytewise", word));
    }
  }
  // A planted fault has to be found through a wrong result, so the graph verifier is off when one is planted.
  if (options.faults.empty()) options.inspect = require_valid;
  return {Mutator(options.dialect), make_builtin(options), bytewise};
}

// libFuzzer's entry points take no context, so the harness is static. Only the first call's flags are used.
Harness& harness(std::span<char*> words = {}) {
  static Harness only = parse_flags(words);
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
  conform::add_default_flags(*argc, *argv);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace conform;
  auto [program, reference] = harness().mutator.generate({data, size});
  const Judgement judgement = judge(program, std::move(reference), *harness().target);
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
  Choices random(seed, 0);
  if (harness().bytewise || random.percent(kBytewisePercent)) return LLVMFuzzerMutate(data, size, room);
  harness().mutator.mutate({data, size}, random, {data, room});
  return room;
}

// libFuzzer chooses between this and the mutator with equal probability, and chooses again if this returns 0.
extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second, std::size_t second_size,
                                                 std::uint8_t* out, std::size_t room, unsigned seed) {
  using namespace conform;
  Choices random(seed, 0);
  if (harness().bytewise || !random.percent(kCrossOverPercent)) return 0;
  harness().mutator.cross({first, first_size}, {second, second_size}, random, {out, room});
  return room;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
