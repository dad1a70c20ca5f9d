#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cli/target_flags.h"
#include "engine/targets/embedded.h"
#include "reports/check_report.h"

// The two kinds of input to `check`: a script and a case. The report is filled in step by step, so it is
// usable whenever the check is interrupted.
namespace conform {

// What the report's path names, unless it is a case. A notebook counts as a script.
enum class Launcher : std::uint8_t { Script, Module, Command };

struct CheckOptions {
  TargetFlags target;
  Launcher launcher = Launcher::Script;
  std::vector<std::string> arguments;  // For the script, module or command.
  std::vector<std::string> corpus;
  bool reduce = true;
  bool ignore_known = false;
  bool describe = false;  // Collect the environment description for a bug report.
  Seconds time{180};      // For the reduction.
  const std::atomic<bool>* stop = nullptr;
  std::function<void(const std::string&)> progress;
  std::function<void()> on_verdict;
  std::function<void()> on_origin;
};

// The Python package in conform_check/, as it was at build time.
std::span<const EmbeddedFile> check_package();

void check_script(CheckReport& report, const CheckOptions& options);
void check_case(CheckReport& report, const CheckOptions& options);

}  // namespace conform
