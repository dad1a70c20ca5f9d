#include "reports/check_report.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "reports/check_sharing.h"

namespace conform {
namespace {

using testing::HasSubstr;
using testing::Not;

Origin overwritten_in(const std::string& module, const std::string& file, const std::string& pass) {
  return {.place = {module, "forward", "aten.add", file, 26, 0, "y = x * (self.running + 1)"},
          .stage = "aot-autograd",
          .pass = pass,
          .is_gradient = true,
          .write = SourceOp{module, "forward", "aten.lerp_", file, 29, 0, "self.running.lerp_(x, 0.1)"}};
}

CheckReport report_with_origin() {
  CheckReport report{.path = "train.py", .is_script = true, .verdict = Verdict::Diverge, .diagnosed = true};
  report.origin = overwritten_in("heads.secret", "/home/secret/norm.py", "secret_pass");
  report.blame.signatures = {{"aot-autograd", "secret_pass", "aten.add"}};
  report.shareable.origin = overwritten_in("heads.<hidden>", "norm.py", "<hidden>_pass");
  return report;
}

TEST(CheckReport, TheOriginNamesTheReadTheWriteAndThePass) {
  EXPECT_EQ(origin_text(for_sharing(report_with_origin())),
            "The first wrong value is in the backward pass. Its forward code is in "
            "the module heads.<hidden>, in aten.add at norm.py:26 (forward):\n"
            "    y = x * (self.running + 1)\n"
            "A value that it reads has been overwritten in the module heads.<hidden>, in aten.lerp_ at "
            "norm.py:29 (forward):\n"
            "    self.running.lerp_(x, 0.1)\n"
            "The compiler goes wrong in this step of AOTAutograd: <hidden>_pass.\n");
  const Json origin = Json::parse(check_line(report_with_origin()))["origin"];
  EXPECT_EQ(origin["module"], "heads.secret");
  EXPECT_EQ(origin["line"], 26);
  EXPECT_EQ(origin["write"]["op"], "aten.lerp_");
}

TEST(CheckReport, FilesForATrackerHaveOnlyTheShareableOrigin) {
  const CheckReport shared = for_sharing(report_with_origin());
  for (const std::string& text : {check_page(shared), script_bug_report(shared)}) {
    EXPECT_THAT(text, HasSubstr("norm.py:29"));
    EXPECT_THAT(text, Not(HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace conform
