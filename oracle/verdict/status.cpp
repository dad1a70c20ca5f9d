#include "oracle/verdict/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "oracle/verdict/symptom.h"

namespace conform {
namespace {

// A sort key for a version. A pre-release such as "2.16.0a0" or "2.16.0.dev1" sorts before its release.
std::array<int, 4> version_key(std::string_view version) {
  version.remove_prefix(version.rfind(' ') + 1);
  std::array<int, 4> order{};
  for (int i = 0; i < 3; ++i) {
    if (version.starts_with('.')) version.remove_prefix(1);
    version.remove_prefix(std::from_chars(version.data(), version.data() + version.size(), order[i]).ptr -
                          version.data());
  }
  order[3] = version.empty() || version.starts_with('+') || version.starts_with(".post") ? 0 : -1;
  return order;
}

bool lists_all(const std::vector<std::string>& list, const std::vector<std::string>& names) {
  return std::ranges::all_of(names,
                             [&](const std::string& name) { return std::ranges::count(list, name) > 0; });
}

auto difference_keys(const Judgement& judgement) {
  std::set<std::tuple<Kind, Side, std::optional<Observed>, std::optional<Observed>>> places;
  for (const Kind kind : judgement.kinds) places.emplace(kind, judgement.side, std::nullopt, std::nullopt);
  for (const Difference& found : judgement.differences)
    places.emplace(found.kind, Side::Neither, found.tensor, found.other);
  return places;
}

}  // namespace

std::string_view to_string(Status status) {
  constexpr std::array<std::string_view, 3> kNames = {"new", "known", "fixed"};
  return kNames[static_cast<std::size_t>(status)];
}

std::vector<std::string> difference_names(const Case& program, const Judgement& judgement) {
  if (judgement.side != Side::Neither) {
    const bool rejects = judgement.kinds.front() == Kind::Legality && judgement.side == Side::Static;
    return {fmt::format("{}: {}{}", to_string(judgement.kinds.front()), to_string(judgement.side),
                        rejects              ? ": " + framework_error(judgement)
                        : judgement.is_stale ? ": stale"
                                             : "")};
  }
  std::vector<std::string> names;
  names.reserve(judgement.differences.size());
  for (const Difference& found : judgement.differences) {
    names.push_back(fmt::format("{}: {}{}", to_string(found.kind),
                                found.other ? name_of(program, *found.other) + " and " : "",
                                name_of(program, found.tensor.value())));
  }
  return names;
}

Known& record_in_force(Known& record, std::string_view version) {
  Known* latest = &record;
  for (Known& later : record.since) {
    const auto start = version_key(later.version);
    if (start <= version_key(version) && (latest == &record || start > version_key(latest->version)))
      latest = &later;
  }
  return *latest;
}

Known* record_starting_at(Known& record, std::string_view version) {
  const auto order = version_key(version);
  if (order[3] != 0 || order == std::array<int, 4>{}) return nullptr;
  for (Known& later : record.since) {
    if (version_key(later.version) == order) return &later;
  }
  record.since.push_back({.version = fmt::format("{}.{}.{}", order[0], order[1], order[2])});
  return &record.since.back();
}

std::optional<Known> record_for(const Case& program, const TargetInfo& target) {
  if (!program.known.contains(target.name)) return std::nullopt;
  Known first = program.known.at(target.name);
  Known record = record_in_force(first, target.version);
  if (record.kinds.empty() && record.differences.empty()) record.differences = first.differences;
  if (record.kinds.empty()) record.kinds = first.kinds;
  if (record.issue.empty()) record.issue = first.issue;
  if (record.cause.empty()) record.cause = first.cause;
  return record;
}

bool covers(const Known& record, const Case& program, const Judgement& judgement) {
  return record.diverges() && lists_all(record.kinds, kind_names(judgement)) &&
         (record.differences.empty() || lists_all(record.differences, difference_names(program, judgement)));
}

std::optional<Status> status_of(const Case& program, const Judgement& judgement, const TargetInfo& target,
                                bool ignore_known) {
  const std::optional<Known> record = record_for(program, target);
  const bool known = !ignore_known && record && covers(*record, program, judgement);
  if (judgement.verdict == Verdict::Diverge) return known ? Status::Known : Status::New;
  if (judgement.verdict == Verdict::Agree && known && !program.race) return Status::Fixed;
  return std::nullopt;
}

std::optional<std::string> no_longer_compared(const Case& program, const Judgement& judgement,
                                              const TargetInfo& target) {
  const std::optional<Known> record = record_for(program, target);
  if (!record || judgement.compared() ||
      (record->status == Known::Status::Refused && judgement.verdict == Verdict::Refused))
    return std::nullopt;
  return fmt::format("it has a record for {}, and can no longer be compared: {}: {}", target.name,
                     to_string(judgement.verdict), judgement.rule);
}

std::string_view to_string(Change change) {
  constexpr std::array<std::string_view, 4> kNames = {"broke", "fixed", "changed", "same"};
  return kNames[static_cast<std::size_t>(change)];
}

Change change_between(const Judgement& before, const Judgement& after) {
  if (before.verdict == after.verdict && difference_keys(before) == difference_keys(after))
    return Change::Same;
  if (before.verdict == Verdict::Diverge && after.verdict == Verdict::Agree) return Change::Fixed;
  const bool worse = before.verdict != Verdict::Error &&
                     !std::ranges::includes(difference_keys(before), difference_keys(after));
  return worse ? Change::Broke : Change::Changed;
}

}  // namespace conform
