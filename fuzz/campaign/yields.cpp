#include "fuzz/campaign/yields.h"

#include <algorithm>

namespace conform {
namespace {

// What was found this many programs ago counts about a third, so a kind that has dried up loses its share.
constexpr double kProgramsRemembered = 3000;

// Added to what was found and to what was expected: one finding more or less says little.
constexpr double kPriorFindings = 2;

}  // namespace

void Yields::add(const Case& program, double Counts::*count) {
  all_.*count += 1;
  for (const Construct construct : constructs_of(program)) kinds_[construct].*count += 1;
  if (!custom_ops_of(program).empty()) {
    kinds_[Extra::CustomOps].*count += 1;
  } else if (calls_beyond_table(program)) {
    kinds_[Extra::CalledOps].*count += 1;
  }
}

void Yields::note_sent(const Case& program) {
  const auto fade = [](Counts& counts) {
    constexpr double kKept = 1 - 1 / kProgramsRemembered;
    counts = {counts.sent * kKept, counts.found * kKept};
  };
  fade(all_);
  for (auto& [kind, counts] : kinds_) fade(counts);
  add(program, &Counts::sent);
}

void Yields::note_found(const Case& minimal) { add(minimal, &Counts::found); }

double Yields::factor(Kind kind) const {
  const auto entry = kinds_.find(kind);
  if (entry == kinds_.end() || all_.sent == 0) return 1;
  const double expected = all_.found * entry->second.sent / all_.sent;
  return std::clamp((entry->second.found + kPriorFindings) / (expected + kPriorFindings), 0.5, 2.0);
}

}  // namespace conform
