#include "engine/support/json_reading.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "engine/support/limits.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

// Validates the text before the JSON library parses it. The library silently keeps the last of two equal
// keys, takes quadratic time on large objects, and can overflow the stack when it copies deeply nested
// values.
class Checker final : public nlohmann::json_sax<Json> {
 public:
  Checker(ItemLimit limit, std::size_t most_keys) : limit_(limit), most_keys_(most_keys) {}

  bool null() override { return count_item(); }
  bool boolean(bool /*value*/) override { return count_item(); }
  bool number_integer(number_integer_t /*value*/) override { return count_item(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count_item(); }
  bool number_float(number_float_t /*value*/, const string_t& text) override {
    // The library silently reads an integer of more than 64 bits as a float. Numbers nested more deeply than
    // this are tensor elements, which are checked later against their dtype.
    if (levels_.size() <= 2 && text.find_first_of(".eE") == string_t::npos)
      fail(fmt::format("the integer {} doesn't fit in 64 bits", excerpt(text)));
    return count_item();
  }
  bool string(string_t& /*value*/) override { return count_item(); }
  bool binary(binary_t& /*value*/) override { return count_item(); }
  bool start_object(std::size_t /*size*/) override { return count_item() && enter(true); }
  bool start_array(std::size_t /*size*/) override { return enter(false); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& key) override {
    Level& level = levels_.back();
    level.key.clear();
    if (!level.keys.insert(key).second) fail(fmt::format("key {} appears twice", quote(key)));
    if (level.keys.size() > most_keys_) fail(fmt::format("more keys than the limit of {}", most_keys_));
    level.key = key;
    level.items = 0;
    if (limit_ != nullptr) level.most = limit_(levels_[0].key, key);
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& token,
                   const Json::exception& error) override {
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);  // Drop the library's error code.
    const bool bare_constant = token.ends_with('N') || token.ends_with('I');
    throw CaseError(
        fmt::format("not valid JSON: {}{}", excerpt(message, 240),
                    bare_constant ? R"(; in data, write "nan", "inf" or "-inf", with quotes)" : ""));
  }

 private:
  struct Level {
    std::set<std::string> keys;
    std::string key;
    std::size_t object = 0;  // The index of the level of the nearest enclosing object.
    std::size_t items = 0;   // The number of list items seen under the current key.
    std::size_t most = kAnyItems;
  };

  bool count_item() {
    if (levels_.empty()) return true;
    Level& level = levels_[levels_.back().object];
    if (level.most == kAnyItems) return true;
    if (++level.items > level.most) fail(fmt::format("more items than the limit of {}", level.most));
    if (++items_ > kMaxTotalItems)
      fail(fmt::format("more items in all than the limit of {}", kMaxTotalElements));
    return true;
  }

  bool enter(bool is_object) {
    if (levels_.size() == kMaxNesting) {
      levels_.resize(1);
      fail(fmt::format("nested deeper than the limit of {}", kMaxNesting));
    }
    levels_.push_back({.object = is_object || levels_.empty() ? levels_.size() : levels_.back().object});
    return true;
  }
  bool leave() {
    levels_.pop_back();
    return true;
  }
  [[noreturn]] void fail(const std::string& cause) const {
    std::string place;
    for (const Level& level : levels_) {
      if (!level.key.empty()) place += excerpt(level.key) + ": ";
    }
    throw CaseError(place + cause);
  }

  static constexpr std::size_t kMaxTotalItems = kMaxTotalElements + 2 * kMaxLines + kMaxKeys * kMaxRank;

  ItemLimit limit_;
  std::size_t most_keys_;
  std::vector<Level> levels_;
  std::size_t items_ = 0;
};

Json parse_within(std::string_view text, ItemLimit limit, std::size_t most_keys) {
  if (text.size() > kMaxFileBytes) {
    throw CaseError(fmt::format("larger than the limit of {} MiB", kMaxFileBytes >> 20));
  }
  // The library would treat a zero byte as the end of the text.
  if (const std::size_t at = text.find('\0'); at != std::string_view::npos) {
    throw CaseError(fmt::format("byte {} is zero; expected JSON text in UTF-8", at + 1));
  }
  Checker checker(limit, most_keys);
  Json::sax_parse(text, &checker);
  return Json::parse(text);
}

}  // namespace

Json parse_json(std::string_view text, ItemLimit limit) { return parse_within(text, limit, kMaxKeys); }

Json parse_own_json(std::string_view text) {
  constexpr std::size_t kMostKeys = 20'000;  // Well above the number of op forms in both frameworks.
  return parse_within(text, nullptr, kMostKeys);
}

void refuse_value(std::string_view expected, const Json& found) {
  throw CaseError(fmt::format("expected {}, found {}", expected, excerpt(dump(found))));
}

void check_keys(const Json& object, const std::vector<std::string>& keys, std::size_t required) {
  if (!object.is_object()) refuse_value("an object with the keys " + join(keys), object);
  for (const auto& item : object.items()) {
    if (std::find(keys.begin(), keys.end(), item.key()) == keys.end()) {
      throw CaseError(unknown("key", item.key(), keys));
    }
  }
  for (std::size_t i = 0; i < required; ++i) {
    if (!object.contains(keys[i])) throw CaseError(fmt::format("key '{}' is missing", keys[i]));
  }
}

bool read_bool(const Json& json) {
  if (!json.is_boolean()) refuse_value("true or false", json);
  return json.get<bool>();
}

std::string read_string(const Json& json) {
  if (!json.is_string()) refuse_value("a string", json);
  return json.get<std::string>();
}

std::vector<std::string> read_strings(const Json& json) {
  if (!json.is_array()) refuse_value("a list of strings", json);
  std::vector<std::string> strings;
  for (const Json& item : json) {
    if (!item.is_string()) refuse_value(fmt::format("a string as item {}", strings.size() + 1), item);
    strings.push_back(item.get<std::string>());
  }
  return strings;
}

}  // namespace conform
