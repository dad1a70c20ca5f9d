#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "oracle/verdict.h"

namespace conform {

enum class Status : std::uint8_t { New, Known, Fixed };
std::string_view to_string(Status status);

// Whether the record is open or wontfix, and lists every kind of the divergence.
bool covers(const Known& record, const Judgement& judgement);

// What a judgement means beside the case's `known` record for the target. A divergence is New or Known,
// a case that agrees in spite of a standing record is Fixed, and anything else has no status.
std::optional<Status> status_of(const Case& program, const Judgement& judgement, const std::string& target,
                                bool ignore_known = false);

}  // namespace conform
