#include "engine/targets/compile_step.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>
#include <regex>
#include <utility>

#include "engine/program/options.h"
#include "engine/targets/export_step.h"

namespace conform {
namespace {

// None is torch.compile's default: a size or a number that has changed between calls becomes symbolic.
const char* dynamic_of(const Case& program) {
  if (program.dynamic) return "True";
  return !program.fullgraph || std::ranges::any_of(program.inputs, &Input::is_number) ? "None" : "False";
}

// Options are substituted last, because their text may look like a placeholder.
std::string filled_in(std::string text, const Stage& stage, const Case& program, const Options& options) {
  std::string backend = stage.backend;
  const std::size_t colon = backend.find(':');
  boost::replace_all(text, "{backend}",
                     colon == std::string::npos ? python_string(backend) : backend.replace(colon, 1, "."));
  boost::replace_all(text, "{dynamic}", dynamic_of(program));
  boost::replace_all(text, "{fullgraph}", program.fullgraph ? "True" : "False");
  static const std::regex kKeyword(R"(,\s*\w+\s*=\s*\{options\})");
  if (options.empty()) text = std::regex_replace(text, kKeyword, "");
  boost::replace_all(text, "{options}", python_value(options_json(options)));
  return text;
}

}  // namespace

std::string python_value(const Json& value) {
  if (value.is_null()) return "None";
  if (value.is_boolean()) return value == true ? "True" : "False";
  if (!value.is_structured()) return dump(value);
  std::vector<std::string> items;
  for (const auto& item : value.items())
    items.push_back((value.is_object() ? dump(item.key()) + ": " : "") + python_value(item.value()));
  return value.is_object() ? "{" + join(items) + "}" : "[" + join(items) + "]";
}

std::string python_string(const std::string& text) { return dump(text); }

Options options_on(const Stage& stage, const FrameworkTarget& target, const Case& program) {
  if (stage.name != target.own.name) {
    if (stage.backend.empty() || stage.backend != target.own.backend) return {};
    Options options = program.options;
    std::erase_if(options, [&](const auto& option) { return target.options.contains(option.first); });
    return options;
  }
  Options options = target.options;
  options.insert(program.options.begin(), program.options.end());
  return options;
}

bool uses_cuda_graphs(const FrameworkTarget& target, const Case& program) {
  const Options options = options_on(target.own, target, program);
  const auto found = options.find("triton.cudagraphs");
  return found != options.end() && found->second == "true";
}

CompileStep compile_step(const FrameworkTarget& target, const Case& program, std::string_view stage_name,
                         const Options& overrides) {
  const Stage& stage = target.stage(stage_name);
  Options options = overrides;
  options.merge(options_on(stage, target, program));
  const bool has_dynamic_form = program.dynamic && !stage.compile_dynamic.empty();
  const bool exports = stage.exports && !has_dynamic_form;
  CompileStep step{
      .helpers = (exports ? "" : target.compile_helper) + target.helper +
                 (program.dynamic ? target.dynamic_helper : "") + stage.helper,
      .set_options = options.empty() ? "" : filled_in(target.set_options, stage, program, options),
      .expression =
          filled_in(has_dynamic_form ? stage.compile_dynamic : stage.compile, stage, program, options),
      .exports = exports};
  if (exports)
    step.helpers += export_definitions(target, program, std::exchange(step.expression, kExportedFunction));
  for (const std::string& module : target.modules) step.imports += fmt::format("import {}\n", module);
  return step;
}

}  // namespace conform
