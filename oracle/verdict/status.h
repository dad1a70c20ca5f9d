#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "oracle/verdict/verdict.h"

namespace conform {

enum class Status : std::uint8_t { New, Known, Fixed };
std::string_view to_string(Status status);

// How a case goes wrong, as a record lists it: "value: output 0", "legality: static: " and the error's gist.
std::vector<std::string> difference_names(const Case& program, const Judgement& judgement);

// The record itself, or the one of its `since` that holds for a version such as "torch 2.16.0+cu130".
Known& in_force(Known& record, std::string_view version);

// The one of its `since` that starts at this version, added if need be. Null if the version is no release.
Known* starting_at(Known& record, std::string_view version);

// What the case's record says of this version of the target, if it has one.
std::optional<Known> record_for(const Case& program, const TargetInfo& target);

// Whether the record says that the case diverges, and in every way in which it does.
bool covers(const Known& record, const Case& program, const Judgement& judgement);

// A divergence is New or Known, a case that agrees though it is recorded as diverging is Fixed, and anything
// else has no status.
std::optional<Status> status_of(const Case& program, const Judgement& judgement, const TargetInfo& target,
                                bool ignore_known = false);

// If the record comes from a comparison and there was none this time, a sentence that says so.
std::optional<std::string> no_longer_compared(const Case& program, const Judgement& judgement,
                                              const TargetInfo& target);

// What became of a case from one build of a framework to another.
enum class Change : std::uint8_t { Broke, Fixed, Changed, Same };
std::string_view to_string(Change change);

// It broke if it diverges in a kind or a tensor in which it didn't, and is fixed if it diverged and now
// agrees.
Change change_between(const Judgement& before, const Judgement& after);

}  // namespace conform
