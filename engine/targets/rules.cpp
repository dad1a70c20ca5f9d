#include "engine/targets/rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/support/files.h"
#include "engine/support/json_members.h"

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

Rules::Situation read_situation(const Json& json) {
  // In the order of the enum.
  const std::vector<std::string> names = {
      "arguments-share-memory",   "aliasing-differs",      "state-is-replaced",
      "strides-differ",           "arguments-are-views",   "eager-raises",
      "values-are-close",         "dtype-is-replaced",     "argument-writes-are-lost",
      "buffer-writes-are-hidden", "buffer-writes-are-lost"};
  const auto found = std::ranges::find(names, read_string(json));
  if (found == names.end()) refuse_value("one of " + join(names), json);
  return static_cast<Rules::Situation>(found - names.begin());
}

DType read_rule_dtype(const Json& json) {
  const std::optional<DType> dtype = parse_dtype(read_string(json));
  if (!dtype) refuse_value("a dtype", json);
  return *dtype;
}

// Reads an object whose keys are dtypes. `read` takes a key's dtype and its value.
template <class Read>
auto by_dtype(Read read) {
  return [read](const Json& object) {
    if (!object.is_object() || object.empty()) refuse_value("an object with dtypes as its keys", object);
    std::map<DType, decltype(read(DType(), object))> values;
    for (const auto& item : object.items()) {
      const DType dtype = read_rule_dtype(item.key());
      values[dtype] = at_place(item.key(), [&] { return read(dtype, item.value()); });
    }
    return values;
  };
}

Tolerance read_tolerance(DType dtype, const Json& json) {
  if (is_integral(dtype)) throw CaseError("only floats and complex numbers can have a tolerance");
  const auto read_fraction = [](const Json& number) {
    if (!number.is_number() || number.get<double>() < 0 || number.get<double>() >= 1)
      refuse_value("a number from 0 to below 1", number);
    return number.get<double>();
  };
  check_keys(json, {"relative", "absolute"}, 0);
  return {read_optional(json, "relative", read_fraction), read_optional(json, "absolute", read_fraction)};
}

DType read_replacement(DType dtype, const Json& json) {
  const DType other = read_rule_dtype(json);
  if (category(other) != category(dtype) || is_complex(dtype))
    throw CaseError("only an integer dtype can replace an integer dtype, and a float dtype a float dtype");
  return other;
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

void Rules::add(const Json& file) { add(file, {}); }

void Rules::add_file(const std::string& path, const Words& lineage, const Words& other_targets) {
  const auto is_ours = [&](const Json& json) {
    bool found = false;
    for (const std::string& name : read_texts(json)) {
      if (!lineage.contains(name) && !other_targets.contains(name))
        throw CaseError(fmt::format("'{}' is not the target of a framework", name));
      found |= lineage.contains(name);
    }
    return found;
  };
  const std::string text = read_file(path);
  at_place(path, [&] {
    const Json file = parse_json(text);
    check_keys(file, {"format", "unless", "refusals", "unpromised"}, 1);
    if (file["format"] != 1) at_place("format", [&] { refuse_value("1", file["format"]); });
    add(file, [&](const Json& rule) {
      return !has_member(rule, "targets") || read_member(rule, "targets", is_ours);
    });
  });
}

void Rules::add(const Json& file, const std::function<bool(const Json& rule)>& applies) {
  const auto check_rule = [&](const Json& rule, std::vector<std::string> keys) {
    if (applies) keys.emplace_back("targets");
    check_keys(rule, keys, 3);
  };
  const std::vector<std::string> never = read_optional(file, "unless", read_texts);
  for_each_rule(file, "refusals", [&](const Json& rule) {
    check_rule(rule, {"name", "errors", "source", "unless", "when"});
    Refusal refusal{.name = read_member(rule, "name", read_text),
                    .errors = read_member(rule, "errors", read_texts),
                    .unless = read_optional(rule, "unless", read_texts),
                    .needs_eager_dtype = read_optional(rule, "when", read_dtype_condition)};
    refusal.unless.insert(refusal.unless.end(), never.begin(), never.end());
    if (!applies || applies(rule)) refusals_.push_back(std::move(refusal));
  });
  for_each_rule(file, "unpromised", [&](const Json& rule) {
    check_rule(rule, {"name", "when", "source", "tolerances", "dtypes"});
    Rules of_other_targets;
    (!applies || applies(rule) ? *this : of_other_targets).add_unpromised(rule, !applies);
  });
}

void Rules::add_unpromised(const Json& rule, bool is_of_target_file) {
  const Situation situation = read_member(rule, "when", read_situation);
  unpromised_.push_back({read_member(rule, "name", read_text), situation});
  const auto update = [&](auto& map, Situation owner, const char* key, const auto& read) {
    if (situation == owner) {
      for (const auto& [dtype, value] : read_member(rule, key, by_dtype(read))) map[dtype] = value;
    } else if (has_member(rule, key)) {
      throw CaseError(fmt::format("{}: a rule with this 'when' takes none", key));
    }
  };
  update(tolerances_, Situation::CloseValues, "tolerances", read_tolerance);
  update(replaced_dtypes_, Situation::ReplacedDType, "dtypes", read_replacement);
  // These rules change what is run or how a repro compares, and a repro depends only on the target file.
  if (situation >= Situation::CloseValues && !is_of_target_file)
    throw CaseError("when: only a target file can say how precise a runtime is, or which writes are visible");
}

Tolerance Rules::tolerance(DType dtype) const {
  return tolerances_.contains(dtype) ? tolerances_.at(dtype) : Tolerance();
}

DType Rules::computed_in(DType dtype) const {
  return replaced_dtypes_.contains(dtype) ? replaced_dtypes_.at(dtype) : dtype;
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
