#include "fuzz/campaign/steering.h"

#include <algorithm>
#include <optional>

#include "oracle/causes/simulated_bugs.h"

namespace conform {
namespace {

Pattern whole_pattern(const Case& program, Dialect dialect) {
  return pattern_of(Analysis(program, dialect, true), {}, {});
}

}  // namespace

bool Steering::Forecast::expects_known_bug(const Case& program, const Reference& reference) const {
  std::optional<Pattern> whole;
  const auto is_in_program = [&](const Pattern& pattern) {
    if (!whole) whole = whole_pattern(program, dialect_);
    return find_pattern(pattern, *whole).has_value();
  };
  for (const auto& [fault, patterns] : simulated_) {
    const std::optional<bool> diverges = predicts_divergence(fault, program, reference, dialect_);
    if (diverges ? *diverges : std::ranges::any_of(patterns, is_in_program)) return true;
  }
  return std::ranges::any_of(patterns_, is_in_program);
}

// A pattern is avoided while over half of the programs with it have shown its cause.
Steering::Forecast Steering::forecast(std::span<const Cause> causes) const {
  Forecast forecast;
  forecast.dialect_ = dialect_;
  for (const std::string& fault : faults_of(causes, true)) forecast.simulated_[fault];
  const std::scoped_lock lock(mutex_);
  for (const Cause& cause : causes) {
    for (std::size_t i = 0; i < cause.patterns.size(); ++i) {
      const auto tally = tallies_.find({cause.id, i});
      if (tally == tallies_.end() || 2 * tally->second.shown <= tally->second.sent) continue;
      const Pattern& pattern = cause.patterns[i];
      if (pattern.symptom == Symptom::Stale)
        forecast.accepts_rejected_backward_ = true;
      else if (cause.simulation.is_exact())
        forecast.simulated_[cause.simulation.fault].push_back(pattern);
      else
        forecast.patterns_.push_back(pattern);
    }
  }
  return forecast;
}

std::vector<PatternId> Steering::count_sent(const Case& program, const Judgement& judgement,
                                            std::span<const Cause> causes) {
  std::vector<PatternId> found;
  std::optional<Pattern> whole;
  for (const Cause& cause : causes) {
    // An exact simulation predicts better than any pattern, wherever it can be run.
    if (cause.simulation.is_exact() &&
        predicts_divergence(cause.simulation.fault, program, judgement.reference, dialect_).has_value())
      continue;
    if (!whole) whole = whole_pattern(program, dialect_);
    for (std::size_t i = 0; i < cause.patterns.size(); ++i) {
      // A missing check of saved tensors needs no particular statements, only that eager mode's check fails.
      const Pattern& pattern = cause.patterns[i];
      if (pattern.symptom == Symptom::Stale ? judgement.execution.eager.raised_in_backward
                                            : find_pattern(pattern, *whole).has_value())
        found.emplace_back(cause.id, i);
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
