#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace conform {

// A run that compared under half of its programs or cases proves nothing. If so, a sentence that says it.
std::optional<std::string> compared_too_few(std::int64_t compared, std::int64_t all, std::string_view noun);

// Execution::ran_unchanged holds of every program that was compared.
inline constexpr const char* kRanUnchanged =
    "the compiler fell back to eager mode on every program: it ran each one just as it was given";

}  // namespace conform
