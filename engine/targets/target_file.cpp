#include "engine/targets/target_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "engine/program/options.h"
#include "engine/support/files.h"
#include "engine/support/json_members.h"
#include "engine/targets/embedded.h"
#include "engine/targets/target_keys.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

constexpr int kMostExtensions = 16;

// `name` is a path under files/ without ".json", such as "paddle", or "common/paddle" for shared settings.
std::optional<Json> embedded_target(std::string_view name) {
  const std::string path = fmt::format("files/{}.json", name);
  const auto found = std::ranges::find(embedded_files(), path, &EmbeddedFile::path);
  return found == embedded_files().end() ? std::nullopt : std::optional(parse_json(found->text));
}

std::vector<std::string> built_in_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : embedded_files()) {
    if (const fs::path path = file.path; path.parent_path() == "files") names.push_back(path.stem());
  }
  std::ranges::sort(names);
  return names;
}

FrameworkTarget start_of_framework(const Json& name) {
  const std::optional<Dialect> dialect = parse_dialect(read_string(name));
  if (!dialect) throw CaseError(unknown("framework", read_string(name), {"torch", "paddle"}));
  FrameworkTarget target{.dialect = *dialect};
  apply_target_keys(embedded_target("common/" + read_string(name)).value_or(Json()), false, target);
  return target;
}

// The built-in target or framework defaults that a file starts from, when it doesn't extend a user's file.
FrameworkTarget built_in_base(const Json& file) {
  if (has_member(file, "extends") == has_member(file, "framework"))
    throw CaseError("it needs one of the keys 'extends' and 'framework', and not both");
  if (has_member(file, "framework")) return read_member(file, "framework", start_of_framework);
  return read_member(file, "extends", [](const Json& json) {
    const std::string name = read_string(json);
    const std::optional<Json> base =
        embedded_target(is_target_file(name) ? fs::path(name).replace_extension().string() : name);
    if (!base) throw CaseError(unknown("target", name, built_in_names()));
    FrameworkTarget target = built_in_base(*base);
    apply_target_keys(*base, false, target);
    return target;
  });
}

void add(Json file, FrameworkTarget& target) {
  if (target.additions.empty() && !has_member(file, "framework")) file["extends"] = target.name;
  apply_target_keys(file, true, target);
  target.additions.push_back(dump(file));
}

// Finds the folder that holds each module, searching `folders` and then PYTHONPATH. A repro needs them too.
std::vector<std::string> folders_of(const std::vector<std::string>& modules, std::vector<fs::path> folders) {
  const char* variable = std::getenv("PYTHONPATH");
  std::istringstream entries(variable == nullptr ? "" : variable);
  for (std::string entry; std::getline(entries, entry, ':');)
    folders.emplace_back(entry.empty() ? "." : entry);
  std::vector<std::string> found;
  for (const std::string& module : modules) {
    const std::string top = module.substr(0, module.find('.'));
    const auto folder = std::ranges::find_if(folders, [&](const fs::path& place) {
      std::error_code ignored;
      return fs::exists(place / (top + ".py"), ignored) || fs::exists(place / top / "__init__.py", ignored) ||
             (top != module && fs::is_directory(place / top, ignored));
    });
    if (folder != folders.end()) found.push_back(fs::weakly_canonical(fs::absolute(*folder)));
  }
  return found;
}

// Applies a user's file, whose paths are relative to `folder`.
void add_from(const fs::path& folder, Json file, FrameworkTarget& target) {
  if (const std::string python = read_optional(file, "python", read_string);
      python.find('/') != std::string::npos)
    file["python"] = (folder / python).lexically_normal();
  std::vector<std::string> path;
  for (const std::string& entry : read_optional(file, "path", read_strings)) {
    if (std::error_code ignored; !fs::is_directory(folder / entry, ignored))
      throw CaseError(fmt::format("path: {} is no folder", (folder / entry).string()));
    path.push_back(fs::canonical(folder / entry));
  }
  FrameworkTarget trial = target;
  apply_target_keys(file, true, trial);
  std::vector<fs::path> folders(path.begin(), path.end());
  folders.insert(folders.end(), target.path.begin(), target.path.end());
  folders.push_back(folder);
  std::ranges::copy(folders_of(trial.modules, folders), std::back_inserter(path));
  file["path"] = path;
  add(std::move(file), target);
}

FrameworkTarget read_with_bases(const fs::path& path, int depth) {
  const std::string text = read_file(path);
  return at_place(path.string(), [&] {
    if (depth > kMostExtensions) throw CaseError("the files extend one another in a circle");
    Json file = parse_json(text);
    check_target_keys(file);
    const std::string base = read_optional(file, "extends", read_string);
    if (!base.empty() && !is_target_file(base) && find_framework_target(base) == nullptr)
      throw CaseError("extends: " + unknown("target", base, built_in_names()));
    FrameworkTarget target =
        is_target_file(base) && !has_member(file, "framework")
            ? at_place("extends", [&] { return read_with_bases(path.parent_path() / base, depth + 1); })
            : built_in_base(file);
    if (!has_member(file, "name")) {
      file["name"] = path.stem();
      if (find_framework_target(path.stem().string()) != nullptr)
        throw CaseError(
            "the file is named after a built-in target, so it would share that target's corpus records; "
            "add the key 'name'");
    }
    if (file["name"] == "builtin") throw CaseError("name: 'builtin' is reserved");
    if (!has_member(file, "description")) file["description"] = "from " + path.filename().string();
    add_from(fs::absolute(path).parent_path(), std::move(file), target);
    return target;
  });
}

void add_flag(std::string_view flag, const std::string& value, FrameworkTarget& target) {
  target.flags += fmt::format("{}{} {}", target.flags.empty() ? "" : " ", flag, shell_word(value));
}

}  // namespace

const std::vector<FrameworkTarget>& framework_targets() {
  static const std::vector<FrameworkTarget> kTargets = [] {
    std::vector<FrameworkTarget> targets;
    for (const std::string& name : built_in_names()) targets.push_back(built_in_base({{"extends", name}}));
    return targets;
  }();
  return kTargets;
}

const FrameworkTarget* find_framework_target(std::string_view name) {
  const auto found = std::ranges::find(framework_targets(), name, &FrameworkTarget::name);
  return found == framework_targets().end() ? nullptr : &*found;
}

const FrameworkTarget& target_for_script(Dialect dialect, const Options& arguments) {
  return *std::ranges::max_element(framework_targets(), {}, [&](const FrameworkTarget& target) {
    const std::optional<Options>& needed = target.script_arguments;
    return target.dialect == dialect && needed && std::ranges::includes(arguments, *needed)
               ? std::ssize(*needed)
               : -1;
  });
}

bool is_target_file(std::string_view word) { return word.ends_with(".json"); }

FrameworkTarget read_target_file(const fs::path& path) {
  FrameworkTarget target = read_with_bases(path, 0);
  if (target.own.compile.empty())
    throw CaseError(path.string() + ": key 'compile' is missing, and so is 'export'");
  if (target.own.backend.empty() && target.own.compile.find("{backend}") != std::string::npos)
    throw CaseError(path.string() + ": key 'backend' is missing, and the compile step has {backend}");
  add_flag("--target", path, target);
  return target;
}

FrameworkTarget with_backend(const FrameworkTarget* base, const std::string& backend) {
  check_backend(backend);
  const std::vector<FrameworkTarget>& all = framework_targets();
  const auto backend_of = [](const FrameworkTarget& target) { return target.own.backend; };
  const auto built_in = std::ranges::find(all, backend, backend_of);
  if (base == nullptr && built_in != all.end()) return *built_in;
  FrameworkTarget target =
      base != nullptr ? *base : *std::ranges::find_if_not(all, &std::string::empty, backend_of);
  if (target.own.backend == backend) return target;
  if (target.own.backend.empty()) throw CaseError(target.name + " has no backend to replace");

  Json file = {{"backend", backend}};
  if (target.additions.empty()) {
    if (built_in != all.end())
      throw CaseError(fmt::format("it is the backend of {}, not of {}", built_in->name, target.name));
    if (base != nullptr) add_flag("--target", target.name, target);
    file.update({{"name", backend}, {"description", "torch.compile with the backend " + backend}});
  }
  add_from(fs::current_path(), std::move(file), target);
  add_flag("--backend", backend, target);
  return target;
}

FrameworkTarget with_options(FrameworkTarget target, const Options& options) {
  if (options.empty()) return target;
  if (target.flags.empty()) add_flag("--target", target.name, target);
  add({{"options", options_json(options)}}, target);
  target.flag_options = options;
  for (const auto& [key, value] : options) add_flag("--option", option_text(key, value), target);
  return target;
}

FrameworkTarget restore_target(const std::vector<std::string>& additions) {
  if (additions.empty()) throw CaseError("the stored description of the target is empty");
  FrameworkTarget target = built_in_base(parse_json(additions[0]));
  for (const std::string& text : additions) add(parse_json(text), target);
  return target;
}

}  // namespace conform
