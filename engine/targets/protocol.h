#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/targets/target.h"

// The messages to and from python/conform_worker, each one line of JSON.
namespace conform {

// The first message. It says what to import, and carries small programs that check that the target compiles
// and that serve as self-tests for its fast paths and pass switches.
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
  std::vector<std::string> fast_paths;           // The fast paths that passed their self-tests.
  std::vector<std::string> unsupported_options;  // The options of `vary` that failed their self-tests.
  int registered_patterns = 0;
  Words enabled_patterns;
};
Greeting decode_greeting(std::string_view line);

// Throws Unsupported if the framework lacks one of the ops. With `compiled_only`, the worker skips the eager
// answer and sends only the compiled one.
std::string encode_request(const Case& program, const FrameworkTarget& target, std::string_view device,
                           const RunOptions& options, bool compiled_only = false);

// The worker sends no answer to this, and exits with the script's status.
std::string encode_script(const std::string& script);

// A worker's answer for one side of a comparison: the eager run or the compiled run.
struct SideResult {
  Observation observation;
  std::string full_error;  // Includes the exception's causes. Rules are matched against this.
  std::string traceback;
  std::string error_place;
  std::optional<Location> location;
  // An explanation, if the error is about a dtype that the tensor doesn't have in eager mode. Otherwise
  // empty.
  std::string mistraced;
  std::string failure;
  bool aliased_arguments = false;
  // If set, this message only says that the compiled run has ended and the rounding analysis has begun. The
  // result follows in the next message.
  bool analyses_rounding = false;
  bool device_lost = false;  // The error has left the worker's accelerator unusable.
  int failed_statement = -1;
  int failed_input = -1;
  bool ran_unchanged = false;
  bool varies = false;
  std::map<int, Array> spreads;
  std::string code;
  std::map<Observed, std::string> wrong_draws;
  std::set<Observed> undrawn;
  Words fired_patterns;
};
SideResult decode_side(std::string_view line);

}  // namespace conform
