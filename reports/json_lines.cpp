#include "reports/json_lines.h"

#include <nlohmann/json.hpp>

#include "engine/program/array_json.h"

namespace conform {
namespace {

// An input goes by its name and an output by its position, so the two can't be confused.
Json tensor_key(const Case& program, Observed tensor) {
  return tensor.is_input() ? Json(name_of(program, tensor)) : Json(tensor.index);
}

Json observation_json(const Case& program, const Observation& run) {
  if (!run.returned()) return {{"error", run.end == Observation::End::NotRun ? "not run" : run.error}};
  Json json = {{"outputs", Json::array()}, {"inputs", Json::object()}, {"aliases", Json::array()}};
  for (const Array& output : run.outputs) json["outputs"].push_back(to_json(output));
  for (std::size_t i = 0; i < run.inputs.size(); ++i) {
    json["inputs"][program.names[program.inputs[i].name]] = to_json(run.inputs[i]);
  }
  for (const auto& [a, b] : run.aliases) {
    json["aliases"].push_back(Json::array({tensor_key(program, a), tensor_key(program, b)}));
  }
  for (const auto& [input, gradient] : run.gradients)
    json["gradients"][program.names[variable_of(program, Observed::gradient(input))]] = to_json(gradient);
  for (const auto& [tensor, autograd] : run.autograd) {
    json["requires_grad"].push_back(tensor_key(program, tensor));
    if (autograd == Autograd::ReadOnly) json["read_only"].push_back(tensor_key(program, tensor));
  }
  return json;
}

}  // namespace

std::string run_line(const std::string& path, const std::string& target, const Case& program,
                     const Judgement& judgement, std::optional<Status> status) {
  Json line = {{"case", path},
               {"target", target},
               {"verdict", to_string(judgement.verdict)},
               {"kinds", kind_names(judgement)}};
  if (status) line["status"] = to_string(*status);
  if (judgement.side != Side::Neither) line["side"] = to_string(judgement.side);
  if (judgement.warmup > 0) line["warmup_call"] = judgement.warmup;
  if (!judgement.rule.empty()) line["rule"] = judgement.rule;
  if (!judgement.mismatch_description.empty()) line["reference_gap"] = judgement.mismatch_description;
  line["reference"] = observation_json(program, judgement.reference.observation);
  line["eager"] = observation_json(program, judgement.execution.eager);
  line["static"] = observation_json(program, judgement.execution.compiled);
  return dump(line) + "\n";
}

std::string compare_line(const std::string& path, const TargetInfo& old_build, const Judgement& before,
                         const TargetInfo& new_build, const Judgement& after) {
  const auto side = [](const TargetInfo& build, const Judgement& judgement) {
    Json json = {{"version", build.version},
                 {"commit", build.commit},
                 {"verdict", to_string(judgement.verdict)},
                 {"kinds", kind_names(judgement)}};
    if (!judgement.rule.empty()) json["rule"] = judgement.rule;
    return json;
  };
  return dump({{"case", path},
               {"target", new_build.name},
               {"change", to_string(change_between(before, after))},
               {"old", side(old_build, before)},
               {"new", side(new_build, after)}}) +
         "\n";
}

std::string eval_line(const std::string& path, const Case& program, const Reference& reference) {
  Json line = {{"case", path}};
  if (reference.status == Reference::Status::Undefined) line["verdict"] = to_string(Verdict::Undefined);
  if (reference.status == Reference::Status::Unsupported) line["verdict"] = to_string(Verdict::Unsupported);
  if (reference.status == Reference::Status::TooLarge) line["verdict"] = to_string(Verdict::Error);
  line["reference"] = observation_json(program, reference.observation);
  return dump(line) + "\n";
}

std::string eval_error_line(const std::string& path, const std::string& message) {
  return dump({{"case", path}, {"verdict", to_string(Verdict::Error)}, {"reference", {{"error", message}}}}) +
         "\n";
}

}  // namespace conform
