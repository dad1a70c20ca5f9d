#include "engine/program/options.h"

#include <algorithm>
#include <cctype>

#include "engine/support/json_members.h"

namespace conform {
namespace {

void check_option_key(const std::string& key) {
  const auto fits = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '-';
  };
  if (key.empty() || !std::ranges::all_of(key, fits))
    refuse_value("an option's name of letters, digits and _ . -", key);
}

std::string value_of_word(const std::string& word) {
  const std::map<std::string, Json> constants = {{"True", true}, {"False", false}, {"None", nullptr}};
  if (constants.contains(word)) return dump(constants.at(word));
  return dump(Json::accept(word) ? parse_json(word) : Json(word));
}

}  // namespace

Options read_options(const Json& json) {
  Options options = map_of([](const Json& value) { return dump(value); })(json);
  for (const auto& option : options) check_option_key(option.first);
  return options;
}

Json options_json(const Options& options) {
  Json json = Json::object();
  for (const auto& [key, value] : options) json[key] = Json::parse(value);
  return json;
}

Options::value_type parse_option(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) throw CaseError("expected KEY=VALUE, found " + quote(text));
  const std::string key(text.substr(0, equals));
  check_option_key(key);
  return {key, value_of_word(std::string(text.substr(equals + 1)))};
}

std::string option_text(const std::string& key, const std::string& value) {
  const Json json = Json::parse(value);
  const bool is_bare = json.is_string() && value_of_word(json.get<std::string>()) == value;
  return key + "=" + (is_bare ? json.get<std::string>() : value);
}

}  // namespace conform
