#include "fuzz/campaign/steering.h"

#include <algorithm>

#include "oracle/causes/simulated_bugs.h"

namespace conform {
namespace {

Pattern whole_pattern(const Case& program, Dialect dialect) {
  return pattern_of(Analysis(program, dialect, true), {}, {});
}

}  // namespace

bool Steering::Forecast::expects_known_bug(const Case& program, const Reference& reference) const {
  if (std::ranges::any_of(faults_, [&](const std::string& fault) {
        return predicts_divergence(fault, program, reference, dialect_);
      }))
    return true;
  if (patterns_.empty()) return false;
  const Pattern whole = whole_pattern(program, dialect_);
  return std::ranges::any_of(
      patterns_, [&](const Pattern& pattern) { return find_pattern(pattern, whole).has_value(); });
}

// A pattern is avoided while over half of the programs with it have shown its cause.
Steering::Forecast Steering::forecast(std::span<const Cause> causes) const {
  Forecast forecast;
  forecast.dialect_ = dialect_;
  forecast.faults_ = faults_of(causes, true);
  const std::scoped_lock lock(mutex_);
  for (const Cause& cause : causes) {
    for (std::size_t i = 0; i < cause.patterns.size(); ++i) {
      const auto tally = tallies_.find({cause.id, i});
      if (tally != tallies_.end() && 2 * tally->second.shown > tally->second.sent)
        forecast.patterns_.push_back(cause.patterns[i]);
    }
  }
  return forecast;
}

std::vector<PatternId> Steering::count_sent(const Case& program, std::span<const Cause> causes) {
  // A simulated bug that is exact predicts better than any pattern.
  const auto needs_patterns = [](const Cause& cause) { return !cause.simulation.is_exact(); };
  std::vector<PatternId> found;
  if (std::ranges::none_of(causes, needs_patterns)) return found;
  const Pattern whole = whole_pattern(program, dialect_);
  for (const Cause& cause : causes) {
    for (std::size_t i = 0; i < cause.patterns.size() && needs_patterns(cause); ++i) {
      if (find_pattern(cause.patterns[i], whole)) found.emplace_back(cause.id, i);
    }
  }
  const std::scoped_lock lock(mutex_);
  for (const PatternId& id : found) ++tallies_[id].sent;
  return found;
}

void Steering::count_shown(const std::vector<PatternId>& patterns, const Words& causes) {
  const std::scoped_lock lock(mutex_);
  for (const PatternId& id : patterns) tallies_[id].shown += causes.contains(id.first) ? 1 : 0;
}

}  // namespace conform
