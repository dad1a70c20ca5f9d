#include "oracle/status.h"

#include <algorithm>
#include <array>

namespace conform {

std::string_view to_string(Status status) {
  constexpr std::array<std::string_view, 3> kNames = {"new", "known", "fixed"};
  return kNames[static_cast<std::size_t>(status)];
}

bool covers(const Known& record, const Judgement& judgement) {
  const auto listed = [&](Kind kind) {
    return std::find(record.kinds.begin(), record.kinds.end(), to_string(kind)) != record.kinds.end();
  };
  return record.status != Known::Status::Fixed &&
         std::all_of(judgement.kinds.begin(), judgement.kinds.end(), listed);
}

std::optional<Status> status_of(const Case& program, const Judgement& judgement, const std::string& target,
                                bool ignore_known) {
  const auto record = program.known.find(target);
  const bool known = !ignore_known && record != program.known.end() && covers(record->second, judgement);
  if (judgement.verdict == Verdict::Diverge) return known ? Status::Known : Status::New;
  if (judgement.verdict == Verdict::Agree && known) return Status::Fixed;
  return std::nullopt;
}

std::string_view to_string(Change change) {
  constexpr std::array<std::string_view, 4> kNames = {"broke", "fixed", "changed", "same"};
  return kNames[static_cast<std::size_t>(change)];
}

Change change_between(const Judgement& before, const Judgement& after) {
  if (before.verdict == after.verdict && before.kinds == after.kinds) return Change::Same;
  if (before.verdict == Verdict::Diverge && after.verdict == Verdict::Agree) return Change::Fixed;
  const bool worse = before.verdict != Verdict::Error && !std::ranges::includes(before.kinds, after.kinds);
  return worse ? Change::Broke : Change::Changed;
}

}  // namespace conform
