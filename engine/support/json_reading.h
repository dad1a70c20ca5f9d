#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/support/error.h"
#include "engine/support/json.h"

// Helpers for reading JSON that people wrote. All throw CaseError.
namespace conform {

// Returns how many list items are allowed under `key`. `top` is the top-level key that contains it.
using ItemLimit = std::size_t (*)(std::string_view top, std::string_view key);
inline constexpr std::size_t kAnyItems = -1;

// Parses JSON. Rejects duplicate keys and anything that exceeds the limits before it builds any value.
Json parse_json(std::string_view text, ItemLimit limit = nullptr);

// Like `parse_json`, but for files that a campaign wrote. It allows more keys, since an object may have one
// for each op.
Json parse_own_json(std::string_view text);

// Throws an error such as "expected a list of lines, found 3".
[[noreturn]] void refuse_value(std::string_view expected, const Json& found);

// Checks that `object` is an object, that all of its keys are in `keys`, and that it has the first `required`
// of them.
void check_keys(const Json& object, const std::vector<std::string>& keys, std::size_t required);

bool read_bool(const Json& json);
std::string read_string(const Json& json);
std::vector<std::string> read_strings(const Json& json);

// Returns read(). If that throws CaseError, prefixes the message with `place`.
template <class Read>
auto at_place(std::string_view place, const Read& read) {
  try {
    return read();
  } catch (const CaseError& error) {
    throw CaseError(std::string(place) + ": " + error.what());
  }
}

}  // namespace conform
