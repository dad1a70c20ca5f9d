#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/support/error.h"
#include "engine/support/json.h"

// Helpers for reading JSON that people wrote. All throw CaseError.
namespace conform {

// The most items for the lists under a key, which lies within the document's member `top`.
using ItemLimit = std::size_t (*)(std::string_view top, std::string_view key);
inline constexpr std::size_t kAnyItems = -1;

// Also refuses a key that is repeated, and whatever passes the limits, before it takes memory for any value.
Json parse_json(std::string_view text, ItemLimit limit = nullptr);

// The same for what a campaign has written, in which an object may have a key for each op.
Json parse_own_json(std::string_view text);

// "expected a list of lines, found 3"
[[noreturn]] void refuse_value(std::string_view expected, const Json& found);

// Requires an object that has the first `required` of `keys`, and no key beside `keys`.
void check_keys(const Json& object, const std::vector<std::string>& keys, std::size_t required);

bool read_bool(const Json& json);
std::string read_string(const Json& json);
std::vector<std::string> read_strings(const Json& json);

// Gives read(), with the place put before the message of any error.
template <class Read>
auto at_place(std::string_view place, const Read& read) {
  try {
    return read();
  } catch (const CaseError& error) {
    throw CaseError(std::string(place) + ": " + error.what());
  }
}

}  // namespace conform
