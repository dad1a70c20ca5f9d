#include "cli/check/workarounds.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/program/options.h"
#include "engine/targets/compile_step.h"
#include "reports/repro_snippets.h"

namespace conform {
namespace {

// Python statements that make a switch's changes in a user's script. Empty if only our worker can make them.
std::string statements_for(const Json& changes) {
  if (changes.contains("keywords") || changes.contains("replace")) return {};
  std::vector<std::string> statements;
  const auto add = [&](const std::string& statement) {
    if (std::ranges::count(statements, statement) == 0) statements.push_back(statement);
  };
  for (const auto& [key, places] : changes.items()) {
    for (const auto& item : places.items()) {
      const std::string& place = item.key();
      const std::string value =
          (key == "stub" ? "lambda *args, **kwargs: " : "") + python_value(item.value());
      const std::size_t colon = place.find(':');
      const bool is_flag = colon == std::string::npos;
      add("import " + (is_flag ? "paddle" : place.substr(0, colon)));
      add(is_flag ? fmt::format("paddle.set_flags({{'{}': {}}})", place, value)
                  : fmt::format("{}.{} = {}", place.substr(0, colon), place.substr(colon + 1), value));
    }
  }
  return join(statements, "; ");
}

class WorkaroundList {
 public:
  explicit WorkaroundList(const FailingProgram& program) : program_(program) {}

  void add_passes(bool by_stub) {
    for (const std::string& name : program_.blame.passes) {
      if (program_.framework != nullptr) {
        add_switch(*std::ranges::find(program_.framework->switches, name, &PassSwitch::name), by_stub);
      } else if (!by_stub) {
        add({.advice = fmt::format("switch off {0}: --disable-pass {0}", name), .pass = name});
      }
    }
  }

  void add_settings(bool only_arguments) {
    if (program_.framework == nullptr) return;
    for (const CompilerSetting& setting : program_.framework->workarounds) {
      if (setting.settings.empty() != only_arguments ||
          (setting.needs_gradients && !program_.has_gradients) ||
          (!setting.stage.empty() && setting.stage != program_.blame.stage))
        continue;
      Workaround workaround{.settings = setting.settings};
      if (!only_arguments) workaround.statements = statements_for(Json::parse(setting.settings));
      change_arguments(workaround, setting.arguments);
      if (!only_arguments) {
        workaround.advice += fmt::format("{}run this first: {}", workaround.advice.empty() ? "" : ", and ",
                                         workaround.statements);
      }
      if (!workaround.advice.empty()) add(std::move(workaround));
    }
  }

  void add_edits(ProgramEdit::Kind kind) {
    for (std::size_t i = 0; i < program_.edits.size(); ++i) {
      const ProgramEdit& edit = program_.edits[i];
      if (edit.kind != kind) continue;
      Workaround workaround{.edit = i};
      if (kind != ProgramEdit::Kind::Clone) change_arguments(workaround, {{"fullgraph", "false"}});
      const std::string first = workaround.advice.empty() ? "" : workaround.advice + ", and ";
      workaround.advice = first + edit.advice;
      workaround.shareable_advice = first + edit.shareable_advice;
      list_.push_back(std::move(workaround));
    }
  }

  void add_earlier_stages() {
    auto stage = std::ranges::find(program_.stages, program_.blame.stage);
    if (program_.framework == nullptr || stage == program_.stages.end()) return;
    while (stage != program_.stages.begin()) {
      const std::string& backend = program_.framework->stage(*--stage).backend;
      add({.advice = backend.empty() ? "compile only as far as the stage " + *stage
                                     : fmt::format("compile with backend='{}'", backend),
           .stage = *stage});
    }
  }

  std::vector<Workaround> take() { return std::move(list_); }

 private:
  void add(Workaround workaround) {
    workaround.shareable_advice = workaround.advice;
    list_.push_back(std::move(workaround));
  }

  void add_switch(const PassSwitch& pass, bool by_stub) {
    const Json changes = Json::parse(pass.settings);
    std::string statements = statements_for(changes);
    if (changes.contains("stub") != by_stub || (statements.empty() && !changes.empty())) return;
    // Removing a pass does not change the cache key, so a graph that was cached earlier would be reused.
    if (const std::string_view no_caches = snippets_of(program_.framework->dialect).no_caches;
        by_stub && !no_caches.empty())
      statements += fmt::format("; {}", no_caches);
    std::string advice = "switch off " + pass.name;
    if (!pass.options.empty()) advice += " with the options " + python_value(options_json(pass.options));
    if (!statements.empty()) advice += ", by running this first: " + statements;
    add({.advice = advice, .statements = statements, .pass = pass.name});
  }

  // Gives the workaround those arguments that the program passes with another value, and advice to match.
  void change_arguments(Workaround& workaround, const Options& wanted) const {
    std::vector<std::string> keywords;
    for (const auto& [name, value] : wanted) {
      const auto passed = program_.arguments.find(name);
      if (passed == program_.arguments.end() || passed->second == value) continue;
      workaround.arguments[name] = value;
      keywords.push_back(name + "=" + python_value(Json::parse(value)));
    }
    if (!keywords.empty()) workaround.advice = "compile with " + join(keywords);
  }

  const FailingProgram& program_;
  std::vector<Workaround> list_;
};

}  // namespace

std::vector<Workaround> workarounds_for(const FailingProgram& program) {
  WorkaroundList list(program);
  list.add_passes(/*by_stub=*/false);
  list.add_settings(/*only_arguments=*/false);
  list.add_edits(ProgramEdit::Kind::Setting);
  list.add_edits(ProgramEdit::Kind::Clone);
  list.add_edits(ProgramEdit::Kind::Uncompiled);
  list.add_passes(/*by_stub=*/true);
  list.add_edits(ProgramEdit::Kind::GraphBreak);
  list.add_settings(/*only_arguments=*/true);
  list.add_earlier_stages();
  return list.take();
}

}  // namespace conform
