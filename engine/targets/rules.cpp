#include "engine/targets/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

#include "engine/targets/embedded.h"

namespace conform {
namespace {

using nlohmann::json;

void check_keys(const json& object, std::initializer_list<std::string_view> keys) {
  if (!object.is_object()) {
    throw std::invalid_argument(fmt::format("found {}, expected an object", object.type_name()));
  }
  for (const auto& item : object.items()) {
    if (std::find(keys.begin(), keys.end(), item.key()) != keys.end()) continue;
    std::string expected;
    for (std::string_view key : keys) expected += fmt::format("{}{}", expected.empty() ? "" : ", ", key);
    throw std::invalid_argument(fmt::format("unknown key '{}'; expected {}", item.key(), expected));
  }
}

bool is_text(const json& value) { return value.is_string() && !value.get_ref<const std::string&>().empty(); }

std::string text_at(const json& rule, const char* key) {
  if (!rule.contains(key) || !is_text(rule[key])) {
    throw std::invalid_argument(fmt::format("'{}' must be a text that is not empty", key));
  }
  return rule[key];
}

std::vector<std::string> texts_at(const json& rule, const char* key, bool required) {
  if (!required && !rule.contains(key)) return {};
  const json list = rule.value(key, json());
  if (!list.is_array() || list.empty() || !std::all_of(list.begin(), list.end(), is_text)) {
    throw std::invalid_argument(fmt::format("'{}' must be a list of texts that are not empty", key));
  }
  return list;
}

bool applies(const json& rule, std::string_view target) {
  const std::vector<std::string> targets = texts_at(rule, "targets", false);
  for (const std::string& name : targets) {
    if (find_framework_target(name) == nullptr) {
      throw std::invalid_argument(fmt::format("'{}' is not the target of a framework", name));
    }
  }
  return targets.empty() || std::find(targets.begin(), targets.end(), target) != targets.end();
}

Rules::Situation situation_of(const json& rule) {
  const std::string when = text_at(rule, "when");
  if (when == "arguments-share-memory") return Rules::Situation::AliasedArguments;
  if (when == "aliasing-differs") return Rules::Situation::AliasingDiffers;
  throw std::invalid_argument(
      fmt::format("'when' is '{}'; expected arguments-share-memory or aliasing-differs", when));
}

template <class Read>
void for_each_rule(const json& file, const char* key, Read read) {
  const json rules = file.value(key, json::array());
  if (!rules.is_array()) throw std::invalid_argument(fmt::format("'{}' must be a list of rules", key));
  for (std::size_t i = 0; i < rules.size(); ++i) {
    try {
      read(rules[i]);
      text_at(rules[i], "source");
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("{}, rule {}: {}", key, i + 1, error.what()));
    }
  }
}

}  // namespace

Rules::Rules(const FrameworkTarget& target, const std::vector<std::string>& files) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path == fmt::format("rules/{}", target.rules)) add(file.text, file.path, target.name);
  }
  for (const std::string& path : files) {
    std::ifstream file(path);
    if (!file) throw std::invalid_argument(fmt::format("{}: cannot open the rule file", path));
    std::ostringstream text;
    text << file.rdbuf();
    add(text.str(), path, target.name);
  }
}

void Rules::add(std::string_view text, std::string_view origin, std::string_view target) {
  try {
    const json file = json::parse(text);
    check_keys(file, {"format", "refusals", "unpromised"});
    if (file.value("format", json()) != 1) throw std::invalid_argument("'format' must be 1");
    for_each_rule(file, "refusals", [&](const json& rule) {
      check_keys(rule, {"name", "targets", "errors", "source"});
      Refusal refusal{text_at(rule, "name"), texts_at(rule, "errors", true)};
      if (applies(rule, target)) refusals_.push_back(std::move(refusal));
    });
    for_each_rule(file, "unpromised", [&](const json& rule) {
      check_keys(rule, {"name", "targets", "when", "source"});
      Unpromised unpromised{text_at(rule, "name"), situation_of(rule)};
      if (applies(rule, target)) unpromised_.push_back(std::move(unpromised));
    });
  } catch (const json::exception& error) {
    throw std::invalid_argument(fmt::format("{}: not valid JSON: {}", origin, error.what()));
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", origin, error.what()));
  }
}

std::string Rules::refusal(std::string_view error) const {
  for (const Refusal& rule : refusals_) {
    for (const std::string& text : rule.errors) {
      if (error.find(text) != std::string_view::npos) return rule.name;
    }
  }
  return {};
}

std::vector<std::string> Rules::refusal_texts() const {
  std::vector<std::string> texts;
  for (const Refusal& rule : refusals_) texts.insert(texts.end(), rule.errors.begin(), rule.errors.end());
  return texts;
}

std::string Rules::unpromised(Situation situation) const {
  for (const Unpromised& rule : unpromised_) {
    if (rule.situation == situation) return rule.name;
  }
  return {};
}

}  // namespace conform
