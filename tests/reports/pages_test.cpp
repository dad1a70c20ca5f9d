#include <gmock/gmock.h>

#include "engine/program/parser.h"
#include "reports/files.h"

namespace conform {
namespace {

CampaignSummary summary_with(const std::string& text) {
  const Case program = make_case({"x: float32[2]"}, {"return x"});
  const Observation run{.end = Observation::End::Raised, .error = "an error"};
  return {.target = "paddle",
          .version = text,
          .programs = 7,
          .findings = {{.id = "fresh",
                        .title = text,
                        .program = program,
                        .judgement = {.verdict = Verdict::Diverge,
                                      .kinds = {Kind::Legality},
                                      .side = Side::Static,
                                      .execution = {run, run}},
                        .target = {.name = "paddle", .dialect = Dialect::Paddle}},
                       {.id = "old",
                        .known = true,
                        .program = program,
                        .judgement = {.verdict = Verdict::Diverge, .kinds = {Kind::Shape}},
                        .target = {.name = "builtin"}}}};
}

TEST(Pages, MarkupInTextIsEscaped) {
  const CampaignSummary summary = summary_with("<script>\"&{{seed}}\x01\xFF\uFFFF");
  for (const std::string& page : {junit_xml(summary), index_html(summary)}) {
    EXPECT_THAT(page, testing::HasSubstr("&lt;script&gt;&quot;&amp;{{seed}}?\uFFFD?"));
    EXPECT_THAT(page, testing::Not(testing::HasSubstr("<script")));
  }
}

TEST(Pages, MarkdownInTextIsEscaped) {
  CampaignSummary summary = summary_with("```\n# heading");
  summary.findings[1].issue = "a|b `c`\n[x](y)";
  EXPECT_THAT(job_summary(summary), testing::HasSubstr("\n### \\`\\`\\`?\\# heading\n"));
  EXPECT_THAT(job_summary(summary), testing::HasSubstr("| `` a¦b `c` [x](y) `` |"));
}

TEST(Pages, OnlyAWebAddressIsALink) {
  CampaignSummary summary = summary_with("text");
  summary.findings[0].issue = "javascript:alert(1)";
  summary.findings[1].issue = "https://example.org/1";
  EXPECT_THAT(index_html(summary), testing::Not(testing::HasSubstr("href=\"javascript")));
  EXPECT_THAT(index_html(summary), testing::HasSubstr("href=\"https://example.org/1"));
}

TEST(Pages, OnlyANewFindingIsAFailure) {
  const std::string page = junit_xml(summary_with("text"));
  EXPECT_THAT(page, testing::HasSubstr(R"(tests="3" failures="1" errors="0" skipped="1")"));
  EXPECT_THAT(page, testing::HasSubstr("<failure type=\"diverge\" message=\"text (legality)\">x = "));
}

TEST(Pages, ACampaignThatTestedNothingIsAnError) {
  EXPECT_THAT(junit_xml({}), testing::HasSubstr("<error message="));
  EXPECT_THAT(index_html({}), testing::HasSubstr("No program was tested"));
}

TEST(Pages, EachShortfallIsAnErrorWithABody) {
  CampaignSummary summary = summary_with("text");
  summary.shortfalls = {"too <few>", "a shard is missing"};
  for (const bool is_replay : {false, true}) {
    summary.is_replay = is_replay;
    const std::string page = junit_xml(summary);
    EXPECT_THAT(page, testing::HasSubstr(R"(tests="4" failures="1" errors="2")"));
    EXPECT_THAT(page, testing::HasSubstr(R"(<error message="too &lt;few&gt;">too &lt;few&gt;</error>)"));
    EXPECT_THAT(page, testing::HasSubstr(is_replay ? "name=\"replay (2)\"" : "name=\"campaign (2)\""));
  }
}

TEST(Pages, AnErrorWhenCompiledIsCalledACompileError) {
  const CampaignSummary summary = summary_with("text");
  EXPECT_THAT(index_html(summary), testing::HasSubstr("<td>compile error</td>"));
  EXPECT_THAT(job_summary(summary), testing::HasSubstr("| compile error |"));
}

TEST(Pages, LinksOnlyToFilesThatExist) {
  const std::string page = index_html(summary_with("text"));
  EXPECT_THAT(page, testing::HasSubstr("findings/fresh/repro.py"));
  EXPECT_THAT(page, testing::Not(testing::HasSubstr("findings/old/repro.py")));
}

}  // namespace
}  // namespace conform
