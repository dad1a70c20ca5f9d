#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "cli/target_flags.h"
#include "reports/check_report.h"

// The two halves of `check`. Each fills a report in as it goes, so that the report is the best so far.
namespace conform {

struct CheckOptions {
  TargetFlags target;
  std::vector<std::string> arguments;  // The script's.
  std::vector<std::string> corpus;
  bool reduce = true;
  bool ignore_known = false;
  bool describe = false;  // Ask for what the framework's bug template wants of the machine.
  Seconds time{180};      // For the reduction.
  const std::atomic<bool>* stop = nullptr;
  std::function<void(const std::string&)> progress;
  std::function<void()> on_verdict;
};

void check_script(CheckReport& report, const CheckOptions& options);
void check_case(CheckReport& report, const CheckOptions& options);

// Offers the case that a script was reduced to, if it parses and diverges as the script does, and says which
// known bug it is.
void identify_case(CheckReport& report, const std::string& text, const CheckOptions& options);

// Python that switches the pass off in a user's script; empty if only a worker can.
std::string switch_statements(const PassSwitch& pass);

}  // namespace conform
