#include "cli/around.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/check/check.h"
#include "cli/console.h"
#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "engine/targets/fork_server.h"

namespace conform {
namespace {

// Returns the message of conform_check/session.py that has the pieces.
Json run_for_pieces(const std::string& script, const std::vector<std::string>& arguments,
                    const TargetOptions& target) {
  const Json settings = {{"pieces", true},
                         {"launcher", "script"},
                         {"script", std::filesystem::absolute(script).lexically_normal().string()},
                         {"arguments", arguments},
                         {"timeout", target.timeout.count()},
                         {"kinds", Json::array()}};
  ForkServer server(target.python, "", check_package());
  Channel& channel = server.channel();
  channel.send(dump(settings), after(target.timeout));
  while (!channel.hung_up()) {
    const std::optional<std::string> line = channel.receive(after(target.timeout));
    if (!line) continue;
    Json message = Json::parse(*line);
    if (message.contains("unusable")) throw TargetError(message["unusable"].get<std::string>());
    if (message.contains("verdict")) return {{"pieces", Json::array()}, {"problem", message["shortfall"]}};
    if (message.contains("pieces")) return message;
  }
  throw TargetError(fmt::format("'{}' ended early{}", target.python, server.output_for_error()));
}

std::vector<StoredCase> pieces_of(const std::string& script, const std::vector<std::string>& arguments,
                                  const TargetOptions& target) {
  if (target.name == kBuiltin)
    throw UsageError("--around: a script needs a framework: name one with --target");
  const Json answer = run_for_pieces(script, arguments, target);
  std::string problem = answer["problem"];
  if (!problem.empty()) problem = fmt::format("--around: {}: {}", script, problem);
  if (answer["pieces"].empty()) throw CaseError(problem);
  if (!problem.empty()) warn(problem);

  std::vector<StoredCase> pieces;
  int number = 0;
  for (const Json& piece : answer["pieces"]) {
    const std::string name = fmt::format("piece {} of {}", ++number, script);
    try {
      pieces.push_back({name, parse_case(dump(piece), name)});
    } catch (const CaseError& error) {
      warn(fmt::format("{}; this piece is left out", error.what()));
    }
  }
  return pieces;
}

}  // namespace

bool is_script(const std::string& path) { return path.ends_with(".py") || path.ends_with(".ipynb"); }

std::vector<StoredCase> read_seeds(const std::vector<std::string>& paths,
                                   const std::vector<std::string>& script_arguments,
                                   const TargetOptions& target) {
  std::vector<StoredCase> seeds;
  for (const std::string& path : paths) {
    if (std::error_code ignored; !std::filesystem::exists(path, ignored))
      throw CaseError(fmt::format("--around: {}: no such file or folder", path));
    const std::size_t before = seeds.size();
    if (is_script(path)) {
      std::ranges::move(pieces_of(path, script_arguments, target), std::back_inserter(seeds));
    } else {
      for (const std::filesystem::path& file : case_paths(path)) seeds.push_back({file, read_case(file)});
    }
    if (seeds.size() == before) throw CaseError(fmt::format("--around: {} gives no case", path));
  }
  return seeds;
}

}  // namespace conform
