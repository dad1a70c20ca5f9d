#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/check/check.h"
#include "engine/support/json.h"
#include "oracle/causes/blame.h"

namespace conform {

// Decides what is to blame for a script's bug and how to work around it. The runs that this takes are done by
// conform_check/experiments.py.
class ScriptDiagnosis {
 public:
  // Sends a request to the Python side and returns its answer, which is null once the check has been stopped.
  using Ask = std::function<Json(const Json&)>;

  // `arguments` are those that the script passes to the framework's compile function. For an exported
  // model, they have the `stages` that it has passed through instead.
  ScriptDiagnosis(CheckReport& report, const CheckOptions& options, Options arguments, Ask ask);

  // Answers the question "stage", "passes" or "workaround", and adds the answer to the report.
  Json decide(const Json& question);

  // The built-in target that stops at the blamed stage, or else the script's own. Null if there is none.
  const FrameworkTarget* target_for_blamed_stage() const;

 private:
  Json blame_stage();
  void blame_passes(bool has_gradients);
  void choose_workaround(bool has_gradients);
  ExperimentResult run(const Experiment& experiment) const;
  Options arguments_for(const std::string& stage) const;

  CheckReport& report_;
  const CheckOptions& options_;
  Options arguments_;
  Ask ask_;
  const FrameworkTarget& target_;
  std::vector<std::string> stages_;  // They end with the script's own.
};

}  // namespace conform
