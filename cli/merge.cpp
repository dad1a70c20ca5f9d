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
  flags.text("out", "DIR", out,
             "The folder for the result. If it already holds a campaign, that is merged too.",
             Flags::Count::Required);
  flags.list("corpus", "DIR", corpus, "A folder of cases. The bugs that they record count as known.");
  flags.list("carry", "DIR", carry,
             "The folder of an earlier merge. Its new findings are kept, unless one of the campaigns found "
             "them fixed or gave them another id.");
  flags.list("shortfall", "TEXT", shortfalls,
             "Record that the campaigns are incomplete, for example because a shard never finished. TEXT "
             "appears as an error in the reports, and the exit status is 2.");
  const std::vector<std::string> campaigns = flags.parse_many("DIR");

  const CampaignSummary summary = merge_campaigns({.campaigns = {campaigns.begin(), campaigns.end()},
                                                   .out = out,
                                                   .corpus = {corpus.begin(), corpus.end()},
                                                   .carry = {carry.begin(), carry.end()},
                                                   .shortfalls = shortfalls,
                                                   .command = flags.command_line()});
  const std::filesystem::path root = out;
  for (const Finding* finding : sorted_by_priority(summary)) say(finding_heading(*finding, root));
  say(fmt::format("{}; {}\nreport: {}\n", tally_text(summary), effort_text(summary),
                  printable((root / "index.html").string())));
  for (const std::string& why : summary.shortfalls) warn(why);
  if (!summary.shortfalls.empty()) return Exit::BadInput;
  return summary.has_failed() ? Exit::NewDivergence : Exit::Clean;
}

}  // namespace conform
