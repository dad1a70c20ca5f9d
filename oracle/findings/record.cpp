#include "oracle/findings/record.h"

#include <algorithm>

#include "engine/program/array_json.h"
#include "engine/program/case_file.h"
#include "engine/support/json_members.h"
#include "engine/support/messages.h"
#include "engine/targets/target_file.h"

namespace conform {
namespace {

constexpr int kRecordFormat = 1;

Json run_json(const Observation& run, const Case& program) {
  Json json = {{"end", to_string(run.end)}, {"error", run.error},       {"outputs", Json::array()},
               {"inputs", Json::array()},   {"aliases", Json::array()}, {"strides", Json::array()}};
  for (const Array& output : run.outputs) json["outputs"].push_back(to_json(output));
  for (std::size_t i = 0; i < run.inputs.size(); ++i) {
    Array input = run.inputs[i];
    input.rule = program.inputs.at(i).value.rule;  // It applies if the run left the input unchanged.
    json["inputs"].push_back(to_json(input));
  }
  const int inputs = static_cast<int>(run.inputs.size());
  for (auto [a, b] : run.aliases) json["aliases"].push_back({to_position(a, inputs), to_position(b, inputs)});
  for (const Dims& strides : run.output_strides)
    json["strides"].push_back(std::vector<std::int64_t>(strides.begin(), strides.end()));
  for (const auto& [input, gradient] : run.gradients)
    json["gradients"].push_back({{"input", input}, {"value", to_json(gradient)}});
  for (const auto& [tensor, autograd] : run.autograd)
    json["autograd"].push_back(
        {{"tensor", to_position(tensor, inputs)}, {"writable", autograd == Autograd::Writable}});
  if (run.raised_in_backward) json["in_backward"] = true;
  return json;
}

Dims read_strides(const Json& json) {
  constexpr int kMost = std::numeric_limits<int>::max();
  if (json.size() > kMaxRank) refuse_value("strides", json);
  Dims strides;
  for (const int stride : list_of(integer_in(-kMost, kMost))(json)) strides.push_back(stride);
  return strides;
}

int tensor_count(const Observation& run) { return static_cast<int>(run.tensors().size()); }

Observation read_run(const Json& json, const Case& program) {
  Observation run{.end = read_member(json, "end", name_up_to(Observation::End::TimedOut)),
                  .error = read_member(json, "error", read_string),
                  .outputs = read_member(json, "outputs", list_of(array_from_json)),
                  .inputs = read_member(json, "inputs", list_of(array_from_json)),
                  .output_strides = read_member(json, "strides", list_of(read_strides))};
  if ((run.returned() || tensor_count(run) > 0) && run.inputs.size() != program.inputs.size())
    refuse_value("an array for each input", json["inputs"]);
  const int inputs = static_cast<int>(run.inputs.size());
  for (const std::vector<int>& pair :
       read_member(json, "aliases", list_of(list_of(integer_in(0, tensor_count(run) - 1))))) {
    if (pair.size() != 2) refuse_value("pairs", json["aliases"]);
    run.aliases.emplace_back(from_position(pair[0], inputs), from_position(pair[1], inputs));
  }
  const auto items = list_of([](const Json& item) { return &item; });
  for (const Json* item : read_optional(json, "gradients", items))
    run.gradients[read_member(*item, "input",
                              integer_in(0, static_cast<int>(program.inputs.size() + program.returns.size()) -
                                                1))] = read_member(*item, "value", array_from_json);
  for (const Json* item : read_optional(json, "autograd", items))
    run.autograd[from_position(read_member(*item, "tensor", integer_in(0, tensor_count(run) - 1)), inputs)] =
        read_member(*item, "writable", read_bool) ? Autograd::Writable : Autograd::ReadOnly;
  run.raised_in_backward = read_optional(json, "in_backward", read_bool);
  return run;
}

Json verdict_json(const Judgement& judgement) {
  Json json = {{"verdict", to_string(judgement.verdict)},
               {"kinds", kind_names(judgement)},
               {"side", to_string(judgement.side)}};
  if (judgement.is_stale) json["stale"] = true;
  return json;
}

Judgement read_verdict(const Json& json) {
  Judgement judgement{.verdict = read_member(json, "verdict", name_up_to(Verdict::Inherited)),
                      .kinds = read_member(json, "kinds", list_of(name_up_to(Kind::Stride))),
                      .side = read_member(json, "side", name_up_to(Side::Static)),
                      .is_stale = read_optional(json, "stale", read_bool)};
  if (judgement.verdict == Verdict::Diverge && judgement.kinds.empty()) refuse_value("a kind", json["kinds"]);
  return judgement;
}

Judgement read_judgement(const Json& json, const Case& program) {
  Judgement judgement = read_verdict(json);
  if (judgement.verdict != Verdict::Diverge) refuse_value("a divergence", json["verdict"]);
  const auto run = [&](const Json& side) { return read_run(side, program); };
  const Execution& execution =
      judgement.execution = {.eager = read_member(json, "eager", run),
                             .compiled = read_member(json, "static", run),
                             .traceback = read_optional(json, "traceback", read_string)};
  const int last = std::min(tensor_count(execution.eager), tensor_count(execution.compiled)) - 1;
  const int inputs = static_cast<int>(program.inputs.size());
  const int strided = static_cast<int>(
      std::min(execution.eager.output_strides.size(), execution.compiled.output_strides.size()));
  const auto difference = [&](const Json& item) {
    const Kind kind = read_member(item, "kind", name_up_to(Kind::Stride));
    const auto tensor = kind == Kind::Stride
                            ? integer_in(inputs, inputs + strided - 1)
                            : integer_in(0, kind == Kind::Mutation ? std::min(last, inputs - 1) : last);
    Difference found{kind, from_position(read_member(item, "tensor", tensor), inputs)};
    if (read_optional(item, "of_gradient", read_bool)) {
      found.tensor = Observed::gradient(to_position(*found.tensor, inputs));
      if (kind != Kind::Gradient || !execution.eager.has(*found.tensor) ||
          !execution.compiled.has(*found.tensor))
        refuse_value("a gradient that both runs have", item);
    }
    const int other = read_member(item, "other", integer_in(kind == Kind::Alias ? 0 : -1, last));
    found.error = read_optional(item, "draws", read_string);
    if (other >= 0) found.other = from_position(other, inputs);
    return found;
  };
  judgement.differences = read_member(json, "differences", list_of(difference));
  judgement.reference = evaluate(program, program.dialect.value_or(Dialect::Torch));
  return judgement;
}

Json custom_target_json(const FrameworkTarget& target) {
  Json additions = Json::array();
  for (const std::string& text : target.additions) additions.push_back(Json::parse(text));
  return {{"flags", target.flags}, {"additions", additions}};
}

std::shared_ptr<const FrameworkTarget> read_custom_target(const Json& json) {
  FrameworkTarget target =
      restore_target(read_member(json, "additions", list_of([](const Json& file) { return dump(file); })));
  target.flags = read_member(json, "flags", read_string);
  return std::make_shared<const FrameworkTarget>(std::move(target));
}

}  // namespace

Finding read_record(const Json& json) {
  if (read_member(json, "format", read_count) > kRecordFormat)
    throw CaseError("it is from a later release: upgrade conform-diff");
  Finding finding{.program = parse_case(read_member(json, "case", read_string), "case")};
  if (json.contains("answers"))
    finding.program =
        with_stored_answers(std::move(finding.program), read_member(json, "answers", map_of(read_string)));
  const Case& program = finding.program;
  finding.known = member_of(json, "known") == true;
  finding.title = read_optional(json, "title", read_string);
  finding.issue = read_member(json, "issue", read_string);
  finding.cause = read_optional(json, "cause", read_cause);
  finding.judgement = read_judgement(json, program);
  finding.stages =
      read_member(json, "stages", list_of([](const Json& stage) {
                    return StageResult{read_member(stage, "stage", read_string), read_verdict(stage)};
                  }));
  TargetInfo& target = finding.target;
  target.name = program.target;
  target.dialect = program.dialect.value_or(Dialect::Torch);
  target.version = read_member(json, "version", read_string);
  target.environment = read_member(json, "environment", read_string);
  target.device = read_member(json, "device", read_string);
  target.faults = program.faults;
  target.timeout = std::chrono::duration<double>(read_member(json, "timeout", read_seconds));
  target.commit = read_member(json, "commit", read_string);
  target.baseline = read_optional(json, "baseline", read_string);
  target.custom = read_optional(json, "custom_target", read_custom_target);
  finding.origin = {.id = read_member(json, "campaign", read_string),
                    .command = read_member(json, "command", read_string),
                    .seed = read_member(json, "seed", read_unsigned)};
  return finding;
}

std::string print_record(const Finding& finding) {
  const Judgement& judgement = finding.judgement;
  const TargetInfo& target = finding.target;
  Json json = {{"format", kRecordFormat},
               {"case", pinned_text(finding.program, target)},
               {"known", finding.known},
               {"issue", finding.issue},
               {"cause", finding.has_cause() ? cause_json(finding.cause) : Json()},
               {"eager", run_json(judgement.execution.eager, finding.program)},
               {"static", run_json(judgement.execution.compiled, finding.program)},
               {"traceback", judgement.execution.traceback},
               {"differences", Json::array()},
               {"stages", Json::array()},
               {"version", target.version},
               {"commit", target.commit},
               {"environment", target.environment},
               {"device", target.device},
               {"timeout", target.timeout.count()},
               {"campaign", finding.origin.id},
               {"command", finding.origin.command},
               {"seed", finding.origin.seed}};
  json.update(verdict_json(judgement));
  if (!finding.has_runs()) json["title"] = finding.title;
  if (!target.baseline.empty()) json["baseline"] = target.baseline;
  if (finding.program.framework) json["answers"] = finding.program.framework->answers();
  if (target.custom) json["custom_target"] = custom_target_json(*target.custom);
  const auto position = [&](std::optional<Observed> tensor) {
    return tensor ? to_position(*tensor, static_cast<int>(finding.program.inputs.size())) : -1;
  };
  for (const Difference& found : judgement.differences) {
    json["differences"].push_back({{"kind", to_string(found.kind)},
                                   {"tensor", position(found.tensor)},
                                   {"other", position(found.other)}});
    if (found.tensor && found.tensor->is_gradient()) json["differences"].back()["of_gradient"] = true;
    if (found.is_about_draws()) json["differences"].back()["draws"] = found.error;
  }
  for (const StageResult& result : finding.stages) {
    json["stages"].push_back(verdict_json(result.judgement));
    json["stages"].back()["stage"] = result.stage;
  }
  return dump(json) + "\n";
}

}  // namespace conform
