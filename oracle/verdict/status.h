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

// The differences of a judgement as a case's record lists them. Examples are "value: output 0", and
// "legality: static: " followed by the error's gist.
std::vector<std::string> difference_names(const Case& program, const Judgement& judgement);

// The entry of `record.since` that applies to a version such as "torch 2.16.0+cu130", or else the record
// itself.
Known& record_in_force(Known& record, std::string_view version);

// The entry of `record.since` that starts at this version, which is added if it is missing. Returns null if
// the version is not a release, such as a nightly build.
Known* record_starting_at(Known& record, std::string_view version);

// What the case's record says about this version of the target, if it has a record.
std::optional<Known> record_for(const Case& program, const TargetInfo& target);

// Whether the record says that the case diverges, and lists every difference that the judgement has.
bool covers(const Known& record, const Case& program, const Judgement& judgement);

// A divergence is New or Known. A case that agrees although it is recorded as diverging is Fixed. Anything
// else has no status.
std::optional<Status> status_of(const Case& program, const Judgement& judgement, const TargetInfo& target,
                                bool ignore_known = false);

// Returns a message if the case has a record for the target, but its two runs could not be compared this
// time.
std::optional<std::string> no_longer_compared(const Case& program, const Judgement& judgement,
                                              const TargetInfo& target);

// How a case's judgement changed from one build of a framework to another.
enum class Change : std::uint8_t { Broke, Fixed, Changed, Same };
std::string_view to_string(Change change);

// A case Broke if it has a kind of difference, or a differing tensor, that it didn't have before. It is Fixed
// if it diverged before and agrees after.
Change change_between(const Judgement& before, const Judgement& after);

}  // namespace conform
