#include "fuzz/campaign/merge.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "engine/support/messages.h"
#include "reports/overview.h"

namespace conform {

Exit merge_command(Flags& flags) {
  std::string out;
  std::vector<std::string> corpus;
  std::vector<std::string> carry;
  std::vector<std::string> shortfalls;
  flags.text("out", "DIR", out, "the folder for the result; a campaign in it is joined too",
             Flags::Count::Required);
  flags.list("corpus", "DIR", corpus, "causes that these cases record are not new");
  flags.list("carry", "DIR", carry,
             "an earlier merge, whose new findings stay unless a campaign has retired them");
  flags.list("shortfall", "TEXT", shortfalls,
             "what these campaigns lack, such as a shard: an error in the reports");
  const std::vector<std::string> campaigns = flags.parse_many("DIR");

  const CampaignSummary summary = merge_campaigns({.campaigns = {campaigns.begin(), campaigns.end()},
                                                   .out = out,
                                                   .corpus = {corpus.begin(), corpus.end()},
                                                   .carry = {carry.begin(), carry.end()},
                                                   .shortfalls = shortfalls,
                                                   .command = flags.command_line()});
  const std::filesystem::path root = out;
  for (const Finding* finding : in_order_of_concern(summary)) say(finding_heading(*finding, root));
  say(fmt::format("{}; {}\nreport: {}\n", tally_text(summary), effort_text(summary),
                  printable((root / "index.html").string())));
  for (const std::string& why : summary.shortfalls) warn(why);
  if (!summary.shortfalls.empty()) return Exit::BadInput;
  return summary.has_failed() ? Exit::NewDivergence : Exit::Clean;
}

}  // namespace conform
