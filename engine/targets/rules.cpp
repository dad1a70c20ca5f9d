#include "engine/targets/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "engine/support/files.h"
#include "engine/support/json_members.h"
#include "engine/targets/embedded.h"

namespace conform {
namespace {

std::string read_text(const Json& json) {
  std::string text = read_string(json);
  if (text.empty()) refuse_value("a string that is not empty", json);
  return text;
}

std::vector<std::string> read_texts(const Json& json) {
  std::vector<std::string> texts = list_of(read_text)(json);
  if (texts.empty()) refuse_value("a list that is not empty", json);
  return texts;
}

std::vector<std::string> read_targets(const Json& json) {
  std::vector<std::string> names = read_texts(json);
  for (const std::string& name : names) {
    if (find_framework_target(name) == nullptr) {
      throw CaseError(fmt::format("'{}' is not the target of a framework", name));
    }
  }
  return names;
}

bool applies(const Json& rule, std::string_view target) {
  const std::vector<std::string> targets = read_optional(rule, "targets", read_targets);
  return targets.empty() || std::ranges::find(targets, target) != targets.end();
}

Rules::Situation read_situation(const Json& json) {
  if (json == "arguments-share-memory") return Rules::Situation::AliasedArguments;
  if (json == "aliasing-differs") return Rules::Situation::AliasingDiffers;
  refuse_value("arguments-share-memory or aliasing-differs", json);
}

bool read_dtype_condition(const Json& json) {
  if (json != "dtype-as-in-eager") refuse_value("dtype-as-in-eager", json);
  return true;
}

template <class Read>
void for_each_rule(const Json& file, const char* key, const Read& read) {
  const Json rules = file.value(key, Json::array());
  if (!rules.is_array()) at_place(key, [&] { refuse_value("a list of rules", rules); });
  for (std::size_t i = 0; i < rules.size(); ++i) {
    at_place(fmt::format("{}, rule {}", key, i + 1), [&] {
      read(rules[i]);
      read_member(rules[i], "source", read_text);
    });
  }
}

bool has_any(std::string_view text, const std::vector<std::string>& parts) {
  return std::ranges::any_of(
      parts, [&](const std::string& part) { return text.find(part) != std::string_view::npos; });
}

}  // namespace

Rules::Rules(const FrameworkTarget& target, const std::vector<std::string>& files) {
  try {
    for (const EmbeddedFile& file : embedded_files()) {
      if (file.path != fmt::format("rules/{}", target.rules)) continue;
      at_place(file.path, [&] { add(file.text, target.name); });
    }
    for (const std::string& path : files) {
      const std::string text = read_file(path);
      at_place(path, [&] { add(text, target.name); });
    }
  } catch (const CaseError& error) {
    throw std::invalid_argument(error.what());
  }
}

void Rules::add(std::string_view text, std::string_view target) {
  const Json file = parse_json(text);
  check_keys(file, {"format", "unless", "refusals", "unpromised"}, 1);
  if (file["format"] != 1) at_place("format", [&] { refuse_value("1", file["format"]); });
  const std::vector<std::string> never = read_optional(file, "unless", read_texts);
  for_each_rule(file, "refusals", [&](const Json& rule) {
    check_keys(rule, {"name", "errors", "source", "targets", "unless", "when"}, 3);
    Refusal refusal{.name = read_member(rule, "name", read_text),
                    .errors = read_member(rule, "errors", read_texts),
                    .unless = read_optional(rule, "unless", read_texts),
                    .needs_eager_dtype = read_optional(rule, "when", read_dtype_condition)};
    refusal.unless.insert(refusal.unless.end(), never.begin(), never.end());
    if (applies(rule, target)) refusals_.push_back(std::move(refusal));
  });
  for_each_rule(file, "unpromised", [&](const Json& rule) {
    check_keys(rule, {"name", "when", "source", "targets"}, 3);
    Unpromised unpromised{read_member(rule, "name", read_text), read_member(rule, "when", read_situation)};
    if (applies(rule, target)) unpromised_.push_back(std::move(unpromised));
  });
}

std::string Rules::refusal(const Error& error) const {
  for (const Refusal& rule : refusals_) {
    if (!has_any(error.text, rule.errors) || (rule.needs_eager_dtype && error.mistraced)) continue;
    if (!has_any(error.text, rule.unless) && !has_any(error.traceback, rule.unless)) return rule.name;
  }
  return {};
}

std::string Rules::unpromised(Situation situation) const {
  for (const Unpromised& rule : unpromised_) {
    if (rule.situation == situation) return rule.name;
  }
  return {};
}

}  // namespace conform
