// Compares every record of the op table with a real framework's eager mode: values, dtypes, aliasing and
// errors. Each op is tried with every dtype, with contiguous and strided operands, and with a violated
// precondition. CONFORM_PYTHON names the Python interpreter, and CONFORM_ROUNDS multiplies the number of
// programs.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "fuzz/generator/generator.h"
#include "oracle/verdict/verdict.h"
#include "reports/terminal.h"

namespace conform {
namespace {

std::string setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

// `fuzz --eager-only` is the longer check, on whole programs. The mismatches that it finds are nearly all on
// Paddle 3.3.1, whose eager mode:
// - raises on `x[None, None] = y` if both have one shape, on `baddbmm` of a vector, and on `index_put` of
//   values with a spare leading dimension;
// - misplaces the second new dimension in `x[None, :, None, 0]`;
// - clamps `log_softmax` at -64;
// - accepts or crashes on a `scatter` index that is wider than the tensor;
// - accepts `flip([0, -1])` of a vector, which names one dimension twice;
// - can read what it has already written, in `y.add_(v)` if the two overlap.
template <Dialect In>
class Eager : public testing::TestWithParam<const Op*> {
 public:
  static void SetUpTestSuite() {
    target = start_target({.name = In == Dialect::Torch ? "torch-aot" : "paddle",
                           .python = setting("CONFORM_PYTHON", "python3")});
  }
  static void TearDownTestSuite() { target.reset(); }

  static std::vector<const Op*> records() {
    std::vector<const Op*> ops;
    for (const Op& op : op_table()) {
      if (op.in(In).calls != 0) ops.push_back(&op);
    }
    return ops;
  }

 protected:
  void check_record() {
    const int rounds = std::stoi(setting("CONFORM_ROUNDS", "1"));
    for (const DType dtype : kDTypes) {
      if (GetParam()->in(In).dtypes.has(dtype))
        check_programs({.statements = 2, .illegal_percent = 0, .dtype = dtype}, 4 * rounds);
    }
    check_programs({.statements = 3, .illegal_percent = 0}, 12 * rounds);
    check_programs({.statements = 1, .illegal_percent = 100}, 12 * rounds);
    EXPECT_GT(compared_, 0) << "no generated program has this op";
  }

 private:
  void check_programs(GeneratorOptions options, int count) {
    options.dialect = In;
    options.ops = {std::string(GetParam()->name)};
    Generator generator(options);
    for (int tries = 20 * count; tries > 0 && count > 0 && mismatches_ < 3; --tries) {
      Choices choices(GetParam()->name.size(), programs_++);
      const auto [program, reference] = generator.generate(choices);
      if (std::ranges::count(program.body, GetParam(), &Statement::op) == 0) continue;
      --count;
      ++compared_;
      Judgement judgement = judge(program, reference, *target, {.run = {.eager_only = true}});
      // As in a campaign, a hang counts only if a fresh worker repeats it.
      if (judgement.execution.eager.end == Observation::End::TimedOut)
        judgement = confirm(program, judgement, *target, {.run = {.eager_only = true}});
      if (judgement.mismatch == ReferenceMismatch::None && judgement.verdict == Verdict::Agree) continue;
      ++mismatches_;
      ADD_FAILURE() << headline(judgement) << ": " << judgement.mismatch_description << "\n"
                    << describe(program);
    }
  }

  static inline std::unique_ptr<Target> target;
  int programs_ = 0;
  int compared_ = 0;
  int mismatches_ = 0;
};

std::string record_name(const testing::TestParamInfo<const Op*>& info) {
  return std::string(info.param->name) + "_" + std::to_string(info.index);
}

using Torch = Eager<Dialect::Torch>;
using Paddle = Eager<Dialect::Paddle>;
TEST_P(Torch, AgreesWithTheEngine) { check_record(); }
TEST_P(Paddle, AgreesWithTheEngine) { check_record(); }
INSTANTIATE_TEST_SUITE_P(torch, Torch, testing::ValuesIn(Torch::records()), record_name);
INSTANTIATE_TEST_SUITE_P(paddle, Paddle, testing::ValuesIn(Paddle::records()), record_name);

}  // namespace
}  // namespace conform
