#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>

#include "engine/support/json_reading.h"
#include "engine/support/messages.h"

// Readers for the JSON that conform-diff itself stores. They throw CaseError with the keys that lead to the
// bad value.
namespace conform {

inline const Json& member_of(const Json& object, const char* key) {
  if (!object.is_object() || !object.contains(key))
    refuse_value(std::string("an object with \"") + key + "\"", object);
  return object[key];
}

template <class Read>
auto read_member(const Json& object, const char* key, const Read& read) {
  const Json& value = member_of(object, key);
  return at_place(key, [&] { return read(value); });
}

inline bool has_member(const Json& object, const char* key) {
  return object.contains(key) && !object[key].is_null();
}

// Returns a default-constructed value if the member is missing or null.
template <class Read>
auto read_optional(const Json& object, const char* key, const Read& read) -> decltype(read(object)) {
  if (object.is_object() && !has_member(object, key)) return {};
  return read_member(object, key, read);
}

template <class Read>
auto list_of(Read read) {
  return [read](const Json& list) {
    if (!list.is_array()) refuse_value("a list", list);
    std::vector<decltype(read(list))> items;
    for (const Json& item : list) items.push_back(read(item));
    return items;
  };
}

template <class Read>
auto map_of(Read read) {
  return [read](const Json& object) {
    if (!object.is_object()) refuse_value("an object", object);
    std::map<std::string, decltype(read(object))> items;
    for (const auto& item : object.items()) items[item.key()] = read(item.value());
    return items;
  };
}

// Returns a reader that accepts the `to_string` name of any enumerator from the first up to `last`.
template <class Enum>
auto name_up_to(Enum last) {
  return [last](const Json& json) {
    std::vector<std::string> names;
    for (int i = 0; i <= static_cast<int>(last); ++i) {
      if (json == names.emplace_back(to_string(static_cast<Enum>(i)))) return static_cast<Enum>(i);
    }
    refuse_value("one of " + join(names), json);
  };
}

inline Words read_words(const Json& json) {
  const std::vector<std::string> words = read_strings(json);
  return {words.begin(), words.end()};
}

inline auto integer_in(int least, int most) {
  return [least, most](const Json& json) {
    if (!json.is_number_integer() || json.get<std::int64_t>() < least || json.get<std::int64_t>() > most)
      refuse_value("an integer from " + std::to_string(least) + " to " + std::to_string(most), json);
    return json.get<int>();
  };
}

inline std::uint64_t read_unsigned(const Json& json) {
  if (!json.is_number_unsigned()) refuse_value("a whole number", json);
  return json.get<std::uint64_t>();
}

// Limits the value to 48 bits, so that sums of counts cannot overflow.
inline std::int64_t read_count(const Json& json) {
  if (read_unsigned(json) >> 48 != 0) refuse_value("a count", json);
  return json.get<std::int64_t>();
}

inline double read_seconds(const Json& json) {
  if (!json.is_number() || json.get<double>() < 0 || json.get<double>() > 4e9) refuse_value("seconds", json);
  return json.get<double>();
}

}  // namespace conform
