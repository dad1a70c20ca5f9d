#pragma once

#include <string>

#include "fuzz/campaign/campaign.h"

namespace conform {

// "1:05  3 findings (2 new), 1204 programs (18.5/s): 1100 agree, 104 diverge"
std::string progress_text(const CampaignProgress& progress);

// A campaign's progress on standard error: one line redrawn on a terminal, a line now and then in a log.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void update(const CampaignProgress& progress);

  // Call it before printing anything else.
  void clear();

 private:
  bool drawn_ = false;
  double next_log_seconds_ = 10;
};

}  // namespace conform
