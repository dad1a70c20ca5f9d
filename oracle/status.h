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

// What became of a case from one build of a framework to another.
enum class Change : std::uint8_t { Broke, Fixed, Changed, Same };
std::string_view to_string(Change change);

// It broke if it diverges in a kind in which it didn't, and is fixed if it diverged and now agrees.
Change change_between(const Judgement& before, const Judgement& after);

}  // namespace conform
