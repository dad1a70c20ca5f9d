#include "fuzz/campaign/yields.h"

#include <gtest/gtest.h>

#include "engine/program/parser.h"

namespace conform {
namespace {

class YieldsOfTwoKinds : public testing::Test {
 protected:
  void send(int each) {
    for (int i = 0; i < each; ++i) {
      for (const Case* program : {&plain, &numbers, &called}) yields.note_sent(*program);
    }
  }

  const Case plain = make_case({"x: float32[2]"}, {"y = x * 2", "return y"});
  const Case numbers = make_case({"x: float32[2]"}, {"y = x * x.size(0)", "return y"}, {.format = 2});
  const Case called = make_case({"x: float32[2]"}, {"y = F.mish(x)", "return y"}, {.format = 2});
  Yields yields;
};

TEST_F(YieldsOfTwoKinds, WithNothingFoundEachKeepsItsShare) {
  send(100);
  EXPECT_DOUBLE_EQ(yields.factor(Construct::Numbers), 1);
  EXPECT_DOUBLE_EQ(yields.factor(Extra::CalledOps), 1);
}

TEST_F(YieldsOfTwoKinds, TheKindThatFindingsNeedGainsAndTheOtherLoses) {
  send(100);
  for (int i = 0; i < 30; ++i) yields.note_found(numbers);
  EXPECT_DOUBLE_EQ(yields.factor(Construct::Numbers), 2);
  EXPECT_DOUBLE_EQ(yields.factor(Extra::CalledOps), 0.5);
}

TEST_F(YieldsOfTwoKinds, AKindThatHasDriedUpGivesWay) {
  send(100);
  for (int i = 0; i < 30; ++i) yields.note_found(numbers);
  send(4000);
  for (int i = 0; i < 5; ++i) yields.note_found(called);
  EXPECT_LT(yields.factor(Construct::Numbers), 1);
  EXPECT_GT(yields.factor(Extra::CalledOps), 1.5);
}

}  // namespace
}  // namespace conform
