#include "engine/targets/target_keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "engine/compiler/faults.h"
#include "engine/program/options.h"
#include "engine/support/json_members.h"
#include "engine/targets/embedded.h"

namespace conform {
namespace {

constexpr std::size_t kLongestWord = 200;
constexpr const char* kDotted = R"([A-Za-z_]\w*(\.[A-Za-z_]\w*)*)";

auto matching(const std::string& pattern, const char* expected) {
  return [form = std::regex(pattern), expected](const Json& json) {
    std::string text = read_string(json);
    if (text.size() > kLongestWord || !std::regex_match(text, form)) refuse_value(expected, json);
    return text;
  };
}

std::string read_name(const Json& json) {
  return matching(R"(\w[\w.:+-]*)", "a name of letters, digits and _ . : + -")(json);
}

std::string read_backend(const Json& json) {
  return matching(fmt::format(R"({0}:{0}|\w[\w.-]*)", kDotted),
                  "MODULE:NAME, or a registered backend's name")(json);
}

std::string read_line(const Json& json) {
  std::string text = read_string(json);
  if (text.empty() || text.find_first_of("\r\n") != std::string::npos) refuse_value("one line of text", json);
  return text;
}

std::string read_definition(const Json& json) { return join(read_strings(json), "\n") + "\n\n\n"; }

template <class Items>
void append(Items& items, const Items& more) {
  for (const auto& item : more) {
    if (std::ranges::count(items, item) == 0) items.push_back(item);
  }
}

template <class Value, class Read>
void replace_by(Value& value, const Json& file, const char* key, const Read& read) {
  if (has_member(file, key)) value = read_member(file, key, read);
}

template <class Map, class Read>
void update_by(Map& map, const Json& file, const char* key, const Read& read) {
  for (auto& [name, value] : read_optional(file, key, read)) map[name] = std::move(value);
}

bool has_compile_step(const Json& json) { return has_member(json, "compile") || has_member(json, "export"); }

// Returns `stage` updated with the keys `compile`, `export`, `compile_dynamic` and `backend` of `json`.
Stage with_compile_keys(Stage stage, const Json& json, bool is_user_supplied) {
  if (has_member(json, "export") && (has_member(json, "compile") || has_member(json, "compile_dynamic")))
    throw CaseError("export: it replaces 'compile' and 'compile_dynamic', so leave those out");
  if (has_compile_step(json)) {
    stage.exports = has_member(json, "export");
    stage.compile = read_member(json, stage.exports ? "export" : "compile", read_line);
    stage.compile_dynamic.clear();
    if (stage.compile.find("{backend}") == std::string::npos) stage.backend.clear();
  }
  replace_by(stage.compile_dynamic, json, "compile_dynamic", read_line);
  replace_by(stage.backend, json, "backend", read_backend);
  if (!stage.backend.empty() && stage.compile.find("{backend}") == std::string::npos)
    throw CaseError("backend: the compile step has no {backend} placeholder");
  stage.is_user_supplied |= is_user_supplied && (has_compile_step(json) || has_member(json, "backend"));
  return stage;
}

Stage read_stage(const Json& json, const Stage& own, bool is_user_supplied) {
  if (!json.is_string())
    check_keys(json, {"name", "backend", "compile", "compile_dynamic", "export", "helper"}, 1);
  Stage stage = with_compile_keys(own, json.is_string() ? Json{{"backend", json}} : json, is_user_supplied);
  stage.name = json.is_string() ? stage.backend : read_member(json, "name", read_name);
  if (!json.is_string()) stage.helper = read_optional(json, "helper", read_definition);
  return stage;
}

// Adds a stage. The extended target's own stage becomes the stage before it.
void add_stage(const Stage& next, const std::string& extended, FrameworkTarget& target) {
  std::vector<Stage>& stages = target.stages;
  if (stages.empty() && !target.own.compile.empty()) {
    stages.push_back(target.own);
    if (stages[0].name.empty()) stages[0].name = extended;
    for (PassSwitch& pass : target.switches) pass.stage = stages[0].name;
  } else if (const auto own = std::ranges::find(stages, target.own.name, &Stage::name); own != stages.end()) {
    stages.erase(own + 1, stages.end());
  }
  if (std::ranges::count(stages, next.name, &Stage::name) > 0)
    throw CaseError(
        fmt::format("stage: the target already has a stage named {}; choose another name", quote(next.name)));
  if (!stages.empty()) stages.push_back(next);
}

void apply_stages(const Json& file, bool is_user_supplied, const std::string& extended,
                  FrameworkTarget& target) {
  Stage next = with_compile_keys(target.own, file, is_user_supplied);
  const bool lists_stages = has_member(file, "stages");
  replace_by(target.stages, file, "stages",
             list_of([&](const Json& json) { return read_stage(json, next, is_user_supplied); }));
  if (lists_stages) target.own = {};

  const auto same = std::ranges::find_if(target.stages, [&](const Stage& stage) {
    return stage.backend == next.backend && stage.compile == next.compile &&
           stage.compile_dynamic == next.compile_dynamic;
  });
  const bool is_as_before = next.backend == target.own.backend && next.compile == target.own.compile &&
                            next.compile_dynamic == target.own.compile_dynamic;
  if (has_member(file, "stage")) {
    next.name = read_member(file, "stage", read_name);
  } else if (is_as_before) {
    return;
  } else if (same != target.stages.end()) {
    target.own = *same;
    return;
  } else {
    next.name = has_member(file, "backend") ? next.backend : target.name;
  }
  const bool awaits_backend = next.backend.empty() && next.compile.find("{backend}") != std::string::npos;
  if (!awaits_backend) add_stage(next, extended, target);
  if (target.stages.empty() || awaits_backend) next.name.clear();
  target.own = std::move(next);
}

void apply_modules(const Json& file, FrameworkTarget& target) {
  append(target.modules,
         read_optional(file, "modules", list_of(matching(kDotted, "a module's name, as `import` takes it"))));
  const auto import_backend = [&](const Stage& stage) {
    if (const std::size_t colon = stage.backend.find(':'); colon != std::string::npos)
      append(target.modules, {stage.backend.substr(0, colon)});
  };
  std::ranges::for_each(target.stages, import_backend);
  import_backend(target.own);
  append(target.path, read_optional(file, "path", read_strings));
  target.helper += read_optional(file, "helper", read_definition);
  target.dynamic_helper += read_optional(file, "dynamic_helper", read_definition);
  target.compile_helper += read_optional(file, "compile_helper", read_definition);
  append(target.packages, read_optional(file, "packages", list_of(read_name)));
  replace_by(target.setup, file, "setup", read_name);
}

std::vector<std::string> read_values(const Json& json) {
  std::vector<std::string> values = list_of([](const Json& value) { return dump(value); })(json);
  if (values.empty()) refuse_value("a list of values that is not empty", json);
  return values;
}

void apply_options(const Json& file, FrameworkTarget& target) {
  replace_by(target.set_options, file, "set_options", read_line);
  update_by(target.options, file, "options", read_options);
  update_by(target.vary, file, "vary", [](const Json& json) {
    read_options(json);
    return map_of(read_values)(json);
  });
  if (target.takes_options()) return;
  if (has_member(file, "options") || has_member(file, "vary"))
    throw CaseError(fmt::format("{} takes no options: its compile step has no {{options}}", target.name));
  target.vary.clear();
}

std::string read_stage_name(const Json& name, const FrameworkTarget& target) {
  std::vector<std::string> stages;
  stages.reserve(target.stages.size());
  for (const Stage& stage : target.stages) stages.push_back(stage.name);
  if (std::ranges::count(stages, read_string(name)) == 0)
    throw CaseError(unknown("stage", read_string(name), stages));
  return read_string(name);
}

// Reads the keys that change the framework's attributes and flags, and leaves out those that are empty.
Json read_changes(const Json& json) {
  const auto read_place =
      matching(fmt::format(R"({0}:{0}|FLAGS_\w+)", kDotted), "MODULE:NAME, or a flag of Paddle's");
  Json settings = Json::object();
  for (const std::string key : {"set", "stub", "keywords", "replace"}) {
    const Json changes = read_optional(json, key.c_str(), [&](const Json& places) {
      if (!places.is_object()) refuse_value("an object", places);
      for (const auto& item : places.items()) {
        read_place(item.key());
        if (key == "keywords") read_options(item.value());
        if (key == "replace") read_place(item.value());
      }
      return places;
    });
    if (!changes.empty()) settings[key] = changes;
  }
  return settings;
}

PassSwitch read_switch(const Json& json, const FrameworkTarget& target) {
  check_keys(json, {"name", "stage", "set", "stub", "keywords", "replace", "options", "needs_gradients"}, 1);
  PassSwitch pass{.name = read_member(json, "name", read_name),
                  .stage = target.own.name,
                  .options = read_optional(json, "options", read_options),
                  .needs_gradients = read_optional(json, "needs_gradients", read_bool)};
  replace_by(pass.stage, json, "stage", [&](const Json& name) { return read_stage_name(name, target); });
  const Json settings = read_changes(json);
  if (pass.options.empty() && settings.empty())
    throw CaseError("it switches nothing: give one of set, stub, keywords, replace and options");
  if (!pass.options.empty() && target.set_options.empty() &&
      target.stage(pass.stage).compile.find("{options}") == std::string::npos)
    throw CaseError("options: a switch can set them only for a stage whose compile step has {options}");
  pass.settings = dump(settings);
  return pass;
}

void apply_switches(const Json& file, FrameworkTarget& target) {
  int number = 0;
  read_optional(file, "switches", list_of([&](const Json& json) {
                  PassSwitch pass =
                      at_place(fmt::format("switch {}", ++number), [&] { return read_switch(json, target); });
                  std::erase_if(target.switches,
                                [&](const PassSwitch& old) { return old.name == pass.name; });
                  return target.switches.emplace_back(std::move(pass));
                }));
  const auto own = std::ranges::find(target.stages, target.own.name, &Stage::name);
  if (own == target.stages.end()) return;
  std::erase_if(target.switches, [&](const PassSwitch& pass) {
    return std::ranges::find(target.stages, pass.stage, &Stage::name) > own;
  });
}

CompilerSetting read_workaround(const Json& json, const FrameworkTarget& target) {
  check_keys(json, {"stage", "set", "arguments", "needs_gradients"}, 0);
  const Json changes = read_changes(json);
  CompilerSetting setting{
      .stage = read_optional(json, "stage", [&](const Json& name) { return read_stage_name(name, target); }),
      .settings = changes.empty() ? "" : dump(changes),
      .arguments = read_optional(json, "arguments", read_options),
      .needs_gradients = read_optional(json, "needs_gradients", read_bool)};
  if (changes.empty() && setting.arguments.empty())
    throw CaseError("it changes nothing: give set or arguments");
  return setting;
}

void apply_workarounds(const Json& file, FrameworkTarget& target) {
  int number = 0;
  read_optional(file, "workarounds", list_of([&](const Json& json) {
                  return target.workarounds.emplace_back(at_place(
                      fmt::format("workaround {}", ++number), [&] { return read_workaround(json, target); }));
                }));
}

void apply_trackers(const Json& file, bool is_user_supplied, FrameworkTarget& target) {
  int number = 0;
  read_optional(file, "trackers", list_of([&](const Json& json) {
                  return at_place(fmt::format("tracker {}", ++number), [&] {
                    Tracker tracker = read_tracker(json);
                    for (const std::string& stage : tracker.stages) read_stage_name(stage, target);
                    tracker.is_user_supplied = is_user_supplied;
                    return target.trackers.emplace_back(std::move(tracker));
                  });
                }));
}

std::string read_adapter(const Json& json) {
  std::string name = read_string(json);
  const auto is_it = [&](const EmbeddedFile& file) {
    return file.path == fmt::format("python/conform_worker/adapters/{}.py", name) &&
           file.text.find("\nclass Target(") != std::string_view::npos;
  };
  if (std::ranges::none_of(embedded_files(), is_it)) refuse_value("the adapter of a built-in target", json);
  return name;
}

std::string read_simulated_bug(const Json& json) {
  std::vector<std::string> names;
  for (const FaultEntry& fault : fault_table()) names.emplace_back(fault.name);
  if (std::ranges::count(names, read_string(json)) == 0)
    throw CaseError(unknown("fault", read_string(json), names));
  return read_string(json);
}

std::map<std::string, std::string> read_environment(const Json& json) {
  std::map<std::string, std::string> variables = map_of(read_string)(json);
  for (const auto& entry : variables) {
    matching(R"([A-Za-z_]\w*)", "a variable's name")(entry.first);
    if (entry.first == "PYTHONPATH" || entry.first.starts_with("LD_"))
      throw CaseError(fmt::format(
          "{} would be set too late, once Python runs; use the key path, or set it for conform-diff itself",
          entry.first));
  }
  return variables;
}

void apply_scope(const Json& file, Scope& scope) {
  const auto narrow = [&](const char* key, void (Scope::*by)(const std::vector<std::string>&)) {
    if (has_member(file, key)) at_place(key, [&] { (scope.*by)(read_strings(file[key])); });
  };
  narrow("ops", &Scope::keep_ops);
  narrow("skip_ops", &Scope::skip_ops);
  narrow("dtypes", &Scope::keep_dtypes);
}

}  // namespace

void check_target_keys(const Json& file) {
  if (file.is_object() && file.contains("format") && file["format"] != 1)
    at_place("format", [&] { refuse_value("1", file["format"]); });
  check_keys(
      file,
      {"format",         "name",           "description", "extends",    "framework",    "python",
       "environment",    "modules",        "path",        "backend",    "compile",      "compile_dynamic",
       "helper",         "dynamic_helper", "stage",       "stages",     "switches",     "options",
       "set_options",    "vary",           "ops",         "skip_ops",   "dtypes",       "refusals",
       "unless",         "unpromised",     "compiler",    "pack",       "cold_seconds", "adapter",
       "generates_code", "shortcuts",      "models",      "constructs", "workarounds",  "script_arguments",
       "export",         "compile_helper", "packages",    "setup",      "trackers"},
      1);
}

void apply_target_keys(const Json& file, bool is_user_supplied, FrameworkTarget& target) {
  constexpr int kLargestPack = 100;
  constexpr int kSecondsInDay = 86'400;
  const std::string extended = target.name;
  replace_by(target.name, file, "name", read_name);
  target.lineage.insert(target.name);
  if (!is_user_supplied) target.base = target.name;
  replace_by(target.description, file, "description", read_line);
  replace_by(target.python, file, "python", read_line);
  replace_by(target.adapter, file, "adapter", read_adapter);
  replace_by(target.pack, file, "pack", integer_in(1, kLargestPack));
  replace_by(target.generates_code, file, "generates_code", read_bool);
  replace_by(target.cold_seconds, file, "cold_seconds", integer_in(0, kSecondsInDay));
  update_by(target.environment, file, "environment", read_environment);

  apply_stages(file, is_user_supplied, extended, target);
  apply_modules(file, target);
  apply_options(file, target);
  apply_switches(file, target);
  apply_workarounds(file, target);
  apply_trackers(file, is_user_supplied, target);
  target.script_arguments.reset();  // It is not inherited.
  replace_by(target.script_arguments, file, "script_arguments", read_options);
  apply_scope(file, target.scope);
  target.rules.add(file);
  append(target.simulated_bugs, read_optional(file, "models", list_of(read_simulated_bug)));

  const bool compiles_otherwise = is_user_supplied && (has_compile_step(file) || has_member(file, "backend"));
  if (compiles_otherwise && !target.own.is_user_supplied)
    target.fast_paths.clear();  // They belong to another stage.
  replace_by(target.fast_paths, file, "shortcuts", read_strings);
  if (is_user_supplied && has_member(file, "compile")) target.constructs.reset();
  replace_by(target.constructs, file, "constructs", [](const Json& json) {
    Constructs constructs;
    for (const std::string& name : read_strings(json)) constructs.insert(parse_construct(name));
    return constructs;
  });
  if (compiles_otherwise) target.compiler = target.name;
  replace_by(target.compiler, file, "compiler",
             matching(R"([^"\\\r\n]+)", "a name without quotes or backslashes"));
}

void check_backend(const std::string& backend) { read_backend(backend); }

}  // namespace conform
