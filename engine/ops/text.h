#pragma once

#include <string_view>
#include <vector>

namespace conform {

// Splits a record's signature or spelling at each separator. Empty text gives an empty list.
inline std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t end = text.find(separator);
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + separator.size());
  }
  return pieces;
}

}  // namespace conform
