#pragma once

#include <chrono>
#include <optional>

#include "oracle/findings/summary.h"
#include "oracle/verdict/status.h"

namespace conform {

// Collects the results of `run` as a CampaignSummary, so that it can write the same reports as a campaign.
class ReplayReport {
 public:
  explicit ReplayReport(std::string command);

  // `target` has only a name if the case could not be run.
  void add(const std::string& path, const TargetInfo& target, const Case& program, const Judgement& judgement,
           std::optional<Status> status);

  void add_shortfall(const std::string& why) { summary_.shortfalls.push_back(why); }

  const CampaignSummary& finish();

 private:
  CampaignSummary summary_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::map<Status, int> shown_;
};

}  // namespace conform
