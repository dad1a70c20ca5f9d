#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/targets/target.h"

// The messages to and from python/conform_worker, each one line of JSON.
namespace conform {

// The first message: what to import, and programs with which to prove that the target compiles and that
// the shortcuts and switches fit it.
std::string encode_settings(const FrameworkTarget& target, const TargetOptions& options);

struct Greeting {
  std::string error;  // Why the target doesn't start, or empty.
  bool installed = true;
  std::string version;
  std::string environment;
  std::vector<TargetPass> passes;
  std::string commit;
  std::string vector_isa;
  std::vector<std::string> warnings;
  std::vector<std::string> shortcuts;      // Those that are on.
  std::vector<std::string> unfit_options;  // Of those that it may vary.
};
Greeting decode_greeting(std::string_view line);

// Throws Unsupported if the framework lacks one of the ops. With `compiled_only` the worker gives one answer.
std::string encode_request(const Case& program, const FrameworkTarget& target, const RunOptions& options,
                           bool compiled_only = false);

// The worker gives no answer, and exits with the script's status.
std::string encode_script(const std::string& script);

// A worker's answer for one side.
struct SideResult {
  Observation observation;
  std::string full_error;  // With the exception's causes, for the rules to match.
  std::string traceback;
  std::string error_place;
  std::optional<Location> location;
  // Says so, if the error is about a dtype that the tensor doesn't have in eager mode.
  std::string mistraced;
  std::string failure;
  bool aliased_arguments = false;
  bool device_lost = false;  // The error has left the worker's accelerator unusable.
  int failed_statement = -1;
  int failed_input = -1;
  bool ran_unchanged = false;
  bool varies = false;
  std::map<int, Array> spreads;
};
SideResult decode_side(std::string_view line);

}  // namespace conform
