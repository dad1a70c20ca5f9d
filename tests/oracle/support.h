#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/eager/analysis.h"
#include "engine/program/parser.h"
#include "engine/program/printer.h"
#include "engine/targets/builtin.h"

namespace conform {

inline std::unique_ptr<Target> with_planted(std::vector<std::string> faults,
                                            Dialect dialect = Dialect::Torch) {
  return start_builtin({.dialect = dialect, .faults = std::move(faults)});
}

// A fake target. Both of its runs give the engine's result, and then a script may change them. It provides
// what no real compiler does on demand: a crash, a hang or a chosen bug.
class Scripted final : public Target {
 public:
  using Script = std::function<void(const Case&, const RunOptions&, Execution&)>;
  explicit Scripted(Script script, TargetInfo info = {.name = "builtin", .version = "scripted"})
      : script_(std::move(script)), info_(std::move(info)) {}

  const TargetInfo& info() const override { return info_; }
  Target* baseline() override { return against; }
  Execution execute(const Case& program, const Reference& reference, const RunOptions& options) override {
    runs.push_back(options);
    Execution execution{.eager = reference.observation};
    if (!options.eager_only) execution.compiled = reference.observation;
    script_(program, options, execution);
    return execution;
  }

  std::vector<RunOptions> runs;
  Target* against = nullptr;

 private:
  Script script_;
  TargetInfo info_;
};

inline Observation ended(Observation::End end, std::string error) {
  return {.end = end, .error = std::move(error)};
}
inline Observation raised(std::string error) { return ended(Observation::End::Raised, std::move(error)); }

inline bool calls(const Case& program, std::string_view op) {
  for (int i = 0; i < statement_count(program); ++i) {
    if (statement_at(program, i).op->name == op) return true;
  }
  return false;
}

// "x: float32[2]" for each input, then the setup after "setup: ", then the body.
inline std::vector<std::string> lines_of(const Case& program) {
  std::vector<std::string> lines;
  for (const Input& input : program.inputs) {
    lines.push_back(program.names[input.name] + ": " + std::string(to_string(input.value.dtype)) +
                    to_string(input.value.shape));
  }
  for (const Statement& statement : program.setup)
    lines.push_back("setup: " + print_statement(statement, program.names));
  for (std::string& line : print_body(program)) lines.push_back(std::move(line));
  return lines;
}

}  // namespace conform
