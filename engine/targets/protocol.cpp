#include "engine/targets/protocol.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "engine/eager/encoding.h"
#include "engine/program/blocks.h"
#include "engine/program/calls.h"
#include "engine/program/parser.h"
#include "engine/targets/compile_step.h"
#include "engine/targets/python_source.h"
#include "engine/targets/target_file.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

using json = Json;

std::string one_line(const json& message) {
  return message.dump(-1, ' ', false, json::error_handler_t::replace);
}

// `prepare` takes the inputs, runs the setup, and returns the inputs along with the arguments of each call.
std::string module_text(Dialect dialect, std::string_view function, std::string_view prepare,
                        const CompileStep& step) {
  return fmt::format("import {}\n{}\n\n{}\n\n{}\n\n{}def make_compiled():\n    {}\n    return {}\n{}",
                     to_string(dialect), step.imports, function, prepare, step.helpers, step.set_options,
                     step.expression, step.exports ? "\n\nEXPORTS = True\n" : "");
}

// This has a view, a write and arithmetic, so compiling it makes the server load what workers will need.
constexpr const char* kProbe = "y = x * 2\n    y[0] = 5\n    return y[1:] + 1";
// This has two loops, so that the compiler attempts fusion.
constexpr const char* kSelfTestProbe = "y = x * 2\n    y[0] = 5\n    return y[1:] + y.sum()";
// A compiler that is incomplete and can't compile kProbe must compile at least one of these.
constexpr std::array kSimpleProbes = {"return x + x", "return x * x", "return x.clone()"};

std::string probe_text(const FrameworkTarget& target, std::string_view body, std::string_view stage = {},
                       const Options& options = {}) {
  const Case like_probe = make_case({"x: float32[2]"}, {"y = x + x", "return y"});
  return module_text(target.dialect, fmt::format("def f(x):\n    {}\n", body),
                     "def prepare(x):\n    return [x], [[x]], [], []\n",
                     compile_step(target, like_probe, stage, options));
}

// The server never runs the user's code, because threads or handles that it opens might not survive a fork.
json users_code(const FrameworkTarget& target, const FrameworkTarget* base, const TargetOptions& options) {
  json probes = {probe_text(target, kProbe)};
  for (const char* body : kSimpleProbes) probes.push_back(probe_text(target, body));
  return {{"modules", target.modules},
          {"path", target.path},
          {"probes", probes},
          {"warm_up", base == nullptr ? "" : probe_text(*base, kProbe)},
          {"seconds", options.timeout.count() + target.cold_seconds},
          {"own_stage", target.own.is_user_supplied},
          {"has_backend", !target.own.backend.empty()}};
}

// The text of `prepare`, preceded by the definitions that only some cases need (PythonSource::callers).
std::string prepare_text(const Case& program, const PythonSource& source) {
  std::vector<NameId> ids;
  ids.reserve(program.inputs.size());
  for (const Input& input : program.inputs) ids.push_back(input.name);
  const std::string inputs = source.list(ids);
  std::string text =
      fmt::format("{}STATEMENTS = [{}]\nRETAINED = [{}]\n\n\ndef prepare({}):\n", source.callers,
                  fmt::join(source.statements, ", "), fmt::join(retained_results(program), ", "), inputs);
  for (const std::string& line : source.setup) text += fmt::format("    {}\n", line);
  if (!source.between.empty()) text += "    global between\n    def between():\n";
  for (const std::string& line : source.between) text += fmt::format("        {}\n", line);
  std::string calls;
  for (const std::vector<NameId>& call : program.warmup) calls += fmt::format("[{}], ", source.list(call));
  return text + fmt::format("    return [{}], [{}[{}]], [{}], [{}]\n", inputs, calls,
                            source.list(program.args), source.list(source.held), source.list(source.roots));
}

std::map<int, Array> decode_by_input(const json& message, const char* key) {
  std::map<int, Array> arrays;
  for (const json& entry : message.value(key, json::array())) arrays[entry.at("input")] = decode_array(entry);
  return arrays;
}

Observed decode_observed(const json& name) {
  if (name.at(0) == "inputs") return Observed::input(name.at(1));
  return name.at(0) == "outputs" ? Observed::output(name.at(1)) : Observed::gradient(name.at(1));
}

void decode_returned(const json& message, Observation& observation) {
  observation.end = Observation::End::Returned;
  for (const json& tensor : message.at("inputs")) observation.inputs.push_back(decode_array(tensor));
  for (const json& tensor : message.at("outputs")) {
    observation.outputs.push_back(decode_array(tensor));
    observation.output_strides.push_back(decode_dims(tensor.at("strides")));
  }
  const int inputs = static_cast<int>(observation.inputs.size());
  for (const json& pair : message.at("aliases"))
    observation.aliases.emplace_back(from_position(pair.at(0), inputs), from_position(pair.at(1), inputs));
  for (const json& entry : message.value("autograd", json::array()))
    observation.autograd[from_position(entry.at("tensor"), inputs)] =
        entry.at("writable") == true ? Autograd::Writable : Autograd::ReadOnly;
  for (const json& call : message.value("warmups", json::array())) {
    Observation& warmup = observation.warmups.emplace_back();
    if (!call.is_null()) {
      decode_returned(call, warmup);
    } else {
      warmup.end = Observation::End::Raised;
      warmup.error = "an error, which the caller caught";
    }
  }
}

}  // namespace

std::string encode_settings(const FrameworkTarget& target, const TargetOptions& options) {
  const FrameworkTarget* base = find_framework_target(target.base);
  json switches = json::array();
  for (const PassSwitch& pass : target.switches) {
    switches.push_back(json::parse(pass.settings));
    switches.back().update({{"name", pass.name},
                            {"stage", pass.stage},
                            {"needs_gradients", pass.needs_gradients},
                            {"probe", probe_text(target, kSelfTestProbe, pass.stage, pass.options)}});
  }
  json varied = json::array();
  for (const auto& [key, values] : target.vary) {
    for (const std::string& value : values)
      varied.push_back({key, probe_text(target, kProbe, {}, {{key, value}})});
  }
  return one_line({{"adapter", target.adapter},
                   {"device", options.device},
                   {"environment", target.environment},
                   {"packages", target.packages},
                   {"probe", probe_text(target, kProbe)},
                   {"self_test_probe",
                    probe_text(target.runs_users_code() && base != nullptr ? *base : target, kSelfTestProbe)},
                   {"fast_paths", target.fast_paths},
                   {"switches", switches},
                   {"varied", varied},
                   {"has_baseline", options.baseline != nullptr},
                   {"users_code", target.runs_users_code() ? users_code(target, base, options) : json()}});
}

Greeting decode_greeting(std::string_view line) {
  const json message = json::parse(line, nullptr, false);
  if (!message.is_object()) return {.error = "its first answer could not be read"};
  Greeting greeting{.error = message.value("error", ""),
                    .installed = message.value("installed", true),
                    .version = message.value("version", ""),
                    .environment = message.value("environment", ""),
                    .commit = message.value("commit", ""),
                    .vector_isa = message.value("vector_isa", ""),
                    .warnings = message.value("warnings", std::vector<std::string>()),
                    .fast_paths = message.value("fast_paths", std::vector<std::string>()),
                    .unsupported_options = message.value("unsupported_options", std::vector<std::string>()),
                    .registered_patterns = message.value("registered_patterns", 0),
                    .enabled_patterns = message.value("enabled_patterns", Words())};
  for (const json& pass : message.value("passes", json::array())) {
    greeting.passes.push_back(
        {pass.value("name", ""), pass.value("stage", ""), pass.value("needs_gradients", false)});
  }
  return greeting;
}

std::string encode_request(const Case& program, const FrameworkTarget& target, std::string_view device,
                           const RunOptions& options, bool compiled_only) {
  json inputs = json::array();
  for (const Input& input : program.inputs) {
    const Array& value = input.value;
    const DataRule* rule = rule_of(value);
    inputs.push_back(rule == nullptr ? encode_array(value) : encode_array({value.dtype, value.shape}));
    if (rule != nullptr) inputs.back()["rule"] = python_array(*rule, value.shape);
    inputs.back().update({{"requires_grad", input.requires_grad}, {"is_number", input.is_number}});
  }
  const std::vector<bool> is_number = number_names(program);
  json numbers = json::array();
  for (std::size_t i = 0; i < program.returns.size(); ++i) {
    if (is_number[program.returns[i]]) numbers.push_back(i);
  }
  Options switched_off;
  for (const PassSwitch& pass : target.switches) {
    if (std::ranges::count(options.disabled, pass.name) > 0)
      switched_off.insert(pass.options.begin(), pass.options.end());
  }
  const CompileStep step = compile_step(target, program, options.stage, switched_off);
  const PythonSource source =
      python_source(step.exports ? without_state(program) : program, {target.dialect, device});
  json settings = options.settings.empty() ? json::object() : json::parse(options.settings);
  for (const auto& [path, value] : source.settings) settings["set"][path] = json::parse(value);
  const bool replays = uses_cuda_graphs(target, program);
  return one_line(
      {{"source", module_text(target.dialect, source.function, prepare_text(program, source), step)},
       {"inputs", inputs},
       {"eager_only", options.eager_only},
       {"compiled_only", compiled_only},
       {"disabled", options.disabled},
       {"settings", settings},
       {"draws_freely", program.settings.random == Randomness::Free},
       {"fast_paths", options.fast_paths && !options.fresh},
       {"bypass_front_end", options.bypass_front_end && !replays},
       {"every_stage", options.every_stage},
       {"locate", options.locate},
       {"outputs", program.returns.size()},
       {"dynamic", program.dynamic},
       {"threads", program.threads},
       {"race", (program.race || replays) && program.state.empty()},
       {"compares_each_call", compares_each_call(program)},
       {"number_outputs", numbers},
       {"straight_line", std::ranges::all_of(program.body, is_top_level_tensor_op) && program.state.empty()},
       {"has_statements", !std::ranges::all_of(program.body, is_python_op)}});
}

std::string encode_script(const std::string& script) { return one_line({{"script", script}}); }

SideResult decode_side(std::string_view line) {
  try {
    const json message = json::parse(line);
    SideResult result{.full_error = message.value("full_error", ""),
                      .traceback = message.value("traceback", ""),
                      .error_place = message.value("error_place", ""),
                      .mistraced = message.value("mistraced", ""),
                      .failure = message.value("failure", ""),
                      .aliased_arguments = message.value("aliased_arguments", false),
                      .analyses_rounding = message.value("analyses_rounding", false),
                      .device_lost = message.value("device_lost", false),
                      .failed_statement = message.value("statement", -1),
                      .failed_input = message.value("input", -1),
                      .ran_unchanged = message.value("ran_unchanged", false),
                      .varies = message.value("varies", false),
                      .spreads = decode_by_input(message, "spreads"),
                      .code = message.value("code", ""),
                      .fired_patterns = message.value("fired_patterns", Words())};
    if (const auto found = message.find("location"); found != message.end())
      result.location = {found->at("stage"), found->at("pass"), found->at("op"), found->at("statement")};
    for (const json& found : message.value("wrong_draws", json::array()))
      result.wrong_draws.emplace(decode_observed(found.at("tensor")), found.at("fault"));
    for (const json& name : message.value("undrawn", json::array()))
      result.undrawn.insert(decode_observed(name));
    Observation& observation = result.observation;
    observation.gradients = decode_by_input(message, "gradients");
    observation.raised_in_backward = message.value("in_backward", false);
    if (message.contains("error")) {
      observation.end = Observation::End::Raised;
      observation.error = message["error"];
    } else if (message.contains("outputs")) {
      decode_returned(message, observation);
    }
    return result;
  } catch (const json::exception& error) {
    return {.failure = fmt::format("the worker's answer could not be read: {}", error.what())};
  } catch (const EngineError& error) {
    return {.failure = fmt::format("the results cannot be compared: {}", error.what())};
  }
}

}  // namespace conform
