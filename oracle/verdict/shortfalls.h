#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace conform {

// A run that compared fewer than half of its programs or cases proves nothing. Returns a message that says
// so, or nothing if enough were compared.
std::optional<std::string> compared_too_few(std::int64_t compared, std::int64_t all, std::string_view noun);

// The shortfall to report if Execution::ran_unchanged is set for every program that was compared.
inline constexpr const char* kRanUnchanged =
    "the compiler fell back to eager mode on every program: it ran each one unchanged";

}  // namespace conform
