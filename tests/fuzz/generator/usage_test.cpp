#include "fuzz/generator/usage.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "engine/program/case_file.h"
#include "fuzz/generator/features.h"

namespace conform::selection {
namespace {

Case case_of(const std::vector<std::string>& lines) {
  return parse_case(fmt::format(R"({{"format": 1, "program": ["{}"], "inputs": {{
      "a": {{"dtype": "float32", "shape": [4], "data": [1, 2, 3, 4]}},
      "b": {{"dtype": "float32", "shape": [4], "data": [5, 7, 6, 8]}}}}}})",
                                fmt::join(lines, R"(", ")")),
                    "test");
}

bool first_write_is_observable(const std::vector<std::string>& lines) {
  const Case program = case_of(lines);
  UsageTracer tracer(Dialect::Torch);
  return tracer.trace(program, false).writes.at(0).is_observable;
}

std::vector<Feature> features_of(const std::vector<std::string>& lines, bool observable = true) {
  const Case program = case_of(lines);
  UsageTracer tracer(Dialect::Torch);
  std::vector<Feature> features;
  find_features(program, evaluate(program, Dialect::Torch), tracer.trace(program, false), observable,
                features);
  return features;
}

// Whether it has a feature that neither its read, in two lines, nor its write has alone.
bool has_order_hazard(const std::vector<std::string>& lines, bool observable = true) {
  const std::vector<std::string> read(lines.begin(), lines.begin() + 2);
  std::vector<Feature> apart;
  for (std::vector<std::string> part : {read, {lines[2]}}) {
    part.insert(part.end(), lines.begin() + (part == read ? 3 : std::ssize(lines)), lines.end());
    std::ranges::copy(features_of(part, false), std::back_inserter(apart));
  }
  return std::ranges::any_of(features_of(lines, observable),
                             [&](Feature feature) { return std::ranges::count(apart, feature) == 0; });
}

TEST(Usage, AWriteIsObservableOnlyIfAChangedElementReachesTheCaller) {
  EXPECT_TRUE(first_write_is_observable({"a.add_(1)"}));
  EXPECT_FALSE(first_write_is_observable({"a.mul_(1)"}));
  EXPECT_FALSE(first_write_is_observable({"a.add_(1)", "a.copy_(b)"}));
  EXPECT_TRUE(first_write_is_observable({"a.add_(1)", "a[1:] = 0"}));
  EXPECT_FALSE(first_write_is_observable({"t = a + b", "t.neg_()", "return a"}));
  EXPECT_TRUE(first_write_is_observable({"t = a + b", "t[0] = 0", "v = t[:2]", "r = v * 2", "return r"}));
  EXPECT_FALSE(first_write_is_observable({"t = a + b", "t[0] = 0", "v = t[2:]", "r = v * 2", "return r"}));
  EXPECT_FALSE(first_write_is_observable({"t = a + b", "t[0] = 0", "r = t * 0", "return r"}));
}

TEST(Usage, ClassifiesEffectsAndLayoutsByWhatHappenedAtRunTime) {
  const Case program = case_of({"c = a * 1", "d = a * 2", "e = a.roll(1)", "v = a[::2]", "v.zero_()",
                                "w = b[1:]", "w[[0, 2]] = 0", "b.copy_(c)"});
  UsageTracer tracer(Dialect::Torch);
  const Usage& usage = tracer.trace(program, false);
  std::vector<EffectKind> kinds(usage.events.size());
  std::ranges::transform(usage.events, kinds.begin(), &Event::effect);
  using enum EffectKind;
  EXPECT_EQ(kinds, std::vector({Copies, Maps, Shuffles, Views, Fills, Views, Scatters, Assigns}));
  ASSERT_EQ(usage.writes.size(), 3);
  EXPECT_EQ(usage.writes[0].path.layout, LayoutKind::Gapped);
  EXPECT_EQ(usage.writes[0].cells, 0b0101);
  EXPECT_EQ(usage.writes[1].path.layout, LayoutKind::Offset);
  EXPECT_EQ(usage.writes[1].cells, 0b1010);
}

TEST(Features, AReadAndAWriteAreAHazardOnlyIfTheirOrderIsObservable) {
  EXPECT_TRUE(has_order_hazard({"v = a[:2]", "r = v * 2", "a[1] = 9", "return r"}));
  EXPECT_FALSE(has_order_hazard({"v = a[:2]", "r = v * 2", "a[3] = 9", "return r"}));
  EXPECT_FALSE(has_order_hazard({"v = a[:2]", "r = v * 2", "a[1] = 2", "return r"}));
  EXPECT_FALSE(has_order_hazard({"v = a[:2]", "r = v * 2", "a[1] = 9"}));
  EXPECT_TRUE(has_order_hazard({"v = a[:2]", "r = v * 2", "a[1] = 9"}, false));
}

TEST(Features, DoNotDependOnNamesOrNumbers) {
  const auto first = features_of({"r = a.flip(0)", "a.add_(r)"});
  EXPECT_EQ(first, features_of({"s = b.flip(0)", "b.add_(s)"}));
  EXPECT_NE(first, features_of({"v = a[::2]", "v.fill_(9)"}));
}

}  // namespace
}  // namespace conform::selection
