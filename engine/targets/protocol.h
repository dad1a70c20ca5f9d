#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/targets/frameworks.h"
#include "engine/targets/target.h"

// The messages to and from python/conform_worker, each one line of JSON. Elements travel as the 64 bits of
// their Number, so nothing is rounded on the way.
namespace conform {

// The first message: what to import, and a program with which to prove that the target compiles.
std::string encode_settings(const FrameworkTarget& target, const std::string& device);

struct Greeting {
  std::string error;  // Why the target doesn't start, or empty.
  bool installed = true;
  std::string version;
  std::string environment;
  std::vector<TargetPass> passes;
  std::string commit;
};
Greeting decode_greeting(std::string_view line);

// Throws Unsupported if the framework lacks one of the ops.
std::string encode_request(const Case& program, const FrameworkTarget& target, const RunOptions& options);

// A worker's answer for one side.
struct SideResult {
  Observation observation;
  std::string full_error;  // With the exception's causes, for the rules to match.
  std::string traceback;
  std::string
      mistraced;  // Says so, if the error is about a dtype that the tensor doesn't have in eager mode.
  std::string failure;
  bool aliased_arguments = false;
  int failed_statement = -1;
  int failed_input = -1;
};
SideResult decode_side(std::string_view line);

}  // namespace conform
