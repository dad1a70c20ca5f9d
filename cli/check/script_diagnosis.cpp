#include "cli/check/script_diagnosis.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/check/known_bugs.h"
#include "cli/check/workarounds.h"
#include "engine/program/options.h"
#include "engine/targets/target_file.h"

namespace conform {
namespace {

// A run of the user's whole script is slow. After this many have failed, only earlier stages are still tried.
constexpr int kMostFailedWorkarounds = 4;

// The only pass of an exported model that can be switched off is its runtime's graph optimizer.
constexpr const char* kRuntimeStage = "runtime";
constexpr const char* kGraphOptimizer = "graph-optimizations";

std::vector<std::string> stages_of_script(const FrameworkTarget& target, const Options& arguments) {
  if (arguments.contains("stages")) return Json::parse(arguments.at("stages"));
  if (target.stages.empty()) return {};
  const std::string backend = Json::parse(arguments.contains("backend") ? arguments.at("backend") : "\"\"");
  std::vector<std::string> stages;
  for (const Stage& stage : target.stages) {
    stages.push_back(stage.name);
    if (stage.backend == backend) return stages;
  }
  // A user's own backend runs after the first stage, but we can't know whether it uses any other.
  return {stages[0], backend};
}

ProgramEdit read_program_edit(const Json& json) {
  using enum ProgramEdit::Kind;
  const std::map<std::string, ProgramEdit::Kind> kinds = {
      {"setting", Setting}, {"clone", Clone}, {"uncompiled", Uncompiled}, {"graph break", GraphBreak}};
  return {kinds.at(json["kind"]), json["advice"], json["shareable_advice"]};
}

}  // namespace

ScriptDiagnosis::ScriptDiagnosis(CheckReport& report, const CheckOptions& options, Options arguments, Ask ask)
    : report_(report),
      options_(options),
      arguments_(std::move(arguments)),
      ask_(std::move(ask)),
      target_(target_for_script(report.target.dialect, arguments_)),
      stages_(stages_of_script(target_, arguments_)) {}

Json ScriptDiagnosis::decide(const Json& question) {
  report_.diagnosed = true;
  if (question["about"] == "stage") return blame_stage();
  if (question["about"] == "passes") blame_passes(question["has_gradients"]);
  if (question["about"] == "workaround") choose_workaround(question["has_gradients"]);
  return {};
}

const FrameworkTarget* ScriptDiagnosis::target_for_blamed_stage() const {
  if (report_.is_export) return find_framework_target(report_.target.name);
  Options arguments = arguments_for(report_.blame.stage);
  arguments.insert(arguments_.begin(), arguments_.end());
  return &target_for_script(target_.dialect, arguments);
}

// The arguments that make the script compile only as far as that stage.
Options ScriptDiagnosis::arguments_for(const std::string& stage) const {
  if (stage.empty() || stage == stages_.back() || report_.is_export) return {};
  return {{"backend", dump(target_.stage(stage).backend)}};
}

ExperimentResult ScriptDiagnosis::run(const Experiment& experiment) const {
  Json changes = {{"options", options_json(arguments_for(experiment.stage))},
                  {"no_caches", experiment.is_repeat || !experiment.pass.empty()}};
  if (report_.is_export) {
    changes["export_stage"] = experiment.stage == stages_.back() ? "" : experiment.stage;
    changes["optimizes"] = experiment.pass != kGraphOptimizer;
  } else if (const auto pass = std::ranges::find(target_.switches, experiment.pass, &PassSwitch::name);
             pass != target_.switches.end()) {
    changes["switch"] = Json::parse(pass->settings);
  }
  const Json outcome = ask_({{"run_smallest", {{"changes", changes}}}});
  if (outcome == "shows") return ExperimentResult::Shows;
  return outcome == "cured" ? ExperimentResult::Cured : ExperimentResult::Inconclusive;
}

Json ScriptDiagnosis::blame_stage() {
  const std::string stage = earliest_stage(stages_, [&](const Experiment& next) { return run(next); });
  if (*options_.stop) return {};
  report_.blame.stage = stage;
  const bool is_users =
      !report_.is_export && !stage.empty() && std::ranges::count(target_.stages, stage, &Stage::name) == 0;
  if (!is_users) report_.shareable.stage = stage;
  match_signature(report_, options_);
  return {{"stage", stage}, {"is_users", is_users}, {"options", options_json(arguments_for(stage))}};
}

void ScriptDiagnosis::blame_passes(bool has_gradients) {
  // If only eager mode raises, the compiler lacks a check, and switching a pass off can't add one.
  if (report_.side == to_string(Side::Eager) && report_.kinds.at(0) == to_string(Kind::Legality)) return;
  std::vector<TargetPass> passes;
  passes.reserve(target_.switches.size());
  for (const PassSwitch& pass : target_.switches)
    passes.push_back({pass.name, pass.stage, pass.needs_gradients});
  if (report_.is_export) passes = {{kGraphOptimizer, kRuntimeStage, false}};
  report_.blame.passes =
      blamed_passes(passes, report_.blame.stage, has_gradients,
                    [&](const Experiment& next) { return run(next); }, {.stop = options_.stop});
}

void ScriptDiagnosis::choose_workaround(bool has_gradients) {
  FailingProgram failing{&target_, report_.blame, stages_, arguments_, has_gradients};
  if (report_.is_export) failing = {};  // Only the edits that the Python side proposes apply.
  for (const Json& edit : ask_({{"propose_edits", Json::object()}}))
    failing.edits.push_back(read_program_edit(edit));
  int failures = 0;
  for (const Workaround& workaround : workarounds_for(failing)) {
    if (workaround.stage.empty() && failures >= kMostFailedWorkarounds) continue;
    const Options arguments =
        workaround.stage.empty() ? workaround.arguments : arguments_for(workaround.stage);
    const Json trial = {
        {"changes", {{"options", options_json(arguments)}, {"prelude", workaround.statements}}},
        {"edit", workaround.edit ? Json(*workaround.edit) : Json()}};
    // Blaming has already tried each pass and stage on the reduced script.
    if (workaround.pass.empty() && workaround.stage.empty() && ask_({{"is_ruled_out", trial}}) == true)
      continue;
    const Json outcome = ask_({{"run_whole", trial}});
    // A setting may cure a bug by keeping code from being compiled, and a script may have no other code.
    const bool compiles_nothing = outcome == "compiles nothing" && !workaround.settings.empty();
    if (outcome == "cured" || compiles_nothing) {
      const std::string warning = compiles_nothing ? "  # It leaves all of this script uncompiled." : "";
      report_.workaround = workaround.advice + warning;
      report_.shareable.workaround = workaround.shareable_advice + warning;
      break;
    }
    ++failures;
  }
  report_.finished = !*options_.stop;
}

}  // namespace conform
