#include "cli/report_folder.h"

#include <fmt/core.h>

#include "cli/flags.h"
#include "fuzz/campaign/folder.h"

namespace conform {

OutFolder open_report_folder(const std::string& out, std::span<const char* const> names) {
  if (holds_campaign(out))
    throw UsageError(fmt::format("--out: {} holds a campaign, whose reports these would replace", out));
  OutFolder folder(out);
  for (const char* name : names) folder.check_replaceable(name);
  std::filesystem::create_directories(out);
  return folder;
}

}  // namespace conform
