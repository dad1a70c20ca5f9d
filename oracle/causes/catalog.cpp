#include "oracle/causes/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "oracle/causes/models.h"

namespace conform {
namespace {

// Memory that is shared wrongly shows as wrong contents once it is written, and the reverse.
bool may_show_as(const Showing& showing, const std::string& symptom) {
  const auto is_silent = [](const std::string& word) {
    return word == "wrong" || word == "mutated" || word == "shared" || word == "unshared";
  };
  return showing.symptom == symptom || (is_silent(showing.symptom) && is_silent(symptom));
}

// Such a cause may well fail in yet another way.
bool has_many_faces(const Cause& cause) {
  return std::ranges::any_of(
      cause.showings, [&](const Showing& showing) { return showing.error != cause.showings[0].error; });
}

// A new theory starts with a little credit.
double chance_of(const TrackRecord& record) {
  return static_cast<double>(record.borne_out + 1) / static_cast<double>(record.forecasts + 4);
}

// The steps that need their very ops go first when the program is peeled, so they come last.
std::vector<int> suspects_among(const std::vector<int>& matched, const Pattern& pattern) {
  std::vector<int> suspects;
  for (const bool essential : {false, true}) {
    for (std::size_t i = 0; i < matched.size(); ++i) {
      if (pattern.steps[i].ops.empty() != essential) suspects.push_back(matched[i]);
    }
  }
  return suspects;
}

}  // namespace

Catalog::Catalog(const TargetInfo& target) : dialect_(target.dialect), allowed_models_(models_for(target)) {}

std::optional<Catalog::Attribution> Catalog::attribute(const Study& study, const Judgement& judgement,
                                                       const Symptom& symptom) const {
  const std::shared_lock lock(mutex_);
  const std::string fault =
      explaining_fault(study.program, dialect_, judgement, symptom, models_locked(true));
  for (const Entry& entry : entries_) {
    if (!fault.empty() && entry.cause.model == fault)
      return Attribution{.id = entry.cause.id, .stage = entry.cause.stage};
  }

  const std::string word = symptom_word(symptom);
  const std::string error = error_of(study.program, study.flow, judgement, symptom);
  const std::vector<bool> bearing = study.bearing_on(symptom.tensor);
  std::optional<Attribution> by_error;
  for (const Entry& entry : entries_) {
    if (entry.cause.is_its_model()) continue;
    for (const Showing& showing : entry.cause.showings) {
      const bool looks_alike = may_show_as(showing, word) && showing.error == error;
      if (!looks_alike &&
          (symptom.is_illegal_accepted() || showing.pattern.steps.size() < 2 || !has_many_faces(entry.cause)))
        continue;
      if (const auto matched = find_pattern(showing.pattern, study.sketch, bearing))
        return Attribution{entry.cause.id, suspects_among(*matched, showing.pattern), true,
                           entry.cause.stage};
      if (looks_alike && !error.empty() && !by_error)
        by_error = Attribution{.id = entry.cause.id, .stage = entry.cause.stage};
    }
  }
  if (by_error && judgement.execution.failed_statement >= 0)
    by_error->suspects = {judgement.execution.failed_statement};
  return by_error;
}

bool Catalog::is_modelled(const Case& program, const Judgement& judgement, const Symptom& symptom) const {
  return !explaining_fault(program, dialect_, judgement, symptom, models(true)).empty();
}

Catalog::Forecast Catalog::forecast(const Case& program, const Reference& reference) const {
  const std::shared_lock lock(mutex_);
  Forecast forecast;
  if (entries_.empty()) return forecast;
  const Study study(program, dialect_);
  const auto add = [&](Forecast::Theory theory, const TrackRecord& record) {
    forecast.theories.push_back(theory);
    forecast.chance = std::max(forecast.chance, chance_of(record));
    if (std::ranges::any_of(entries_[theory.cause].cause.showings, &Showing::is_failure))
      forecast.chance_of_failure = std::max(forecast.chance_of_failure, chance_of(record));
  };
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const Cause& cause = entries_[i].cause;
    if (!cause.model.empty() && Prediction(program, dialect_, {cause.model}).diverges_from(reference))
      add({i}, cause.model_record);
    for (int showing = 0; showing < std::ssize(cause.showings); ++showing) {
      if (find_pattern(cause.showings[showing].pattern, study.sketch))
        add({i, showing}, entries_[i].records[showing]);
    }
  }
  return forecast;
}

void Catalog::record(const Forecast& forecast, bool diverged) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [cause, showing] : forecast.theories) {
    (showing < 0 ? entries_[cause].cause.model_record : entries_[cause].records[showing]).add(diverged);
  }
}

std::optional<std::string> Catalog::find(const Cause& cause) const {
  const std::shared_lock lock(mutex_);
  const std::size_t index = index_of(cause);
  return index < entries_.size() ? std::optional(entries_[index].cause.id) : std::nullopt;
}

Cause Catalog::add(Cause cause) { return enter(std::move(cause), true); }

Cause Catalog::restore(Cause cause) { return enter(std::move(cause), false); }

Cause Catalog::enter(Cause cause, bool joins) {
  // A record may come from a release that had other faults.
  if (std::ranges::count(allowed_models_, cause.model) == 0) cause.model.clear();
  const std::scoped_lock lock(mutex_);
  const std::size_t index = joins ? index_of(cause) : entries_.size();
  if (index < entries_.size()) {
    absorb(entries_[index].cause, cause);
  } else {
    cause.id = unused_id(cause);
    entries_.push_back({std::move(cause)});
  }
  Entry& entry = entries_[index];
  entry.records.resize(entry.cause.showings.size());
  return entry.cause;
}

Cause Catalog::note_ops(const std::string& id, const Words& ops) {
  const std::scoped_lock lock(mutex_);
  Cause& cause = std::ranges::find(entries_, id, [](const Entry& entry) { return entry.cause.id; })->cause;
  for (const std::string& op : ops) add_word(cause.seen_with, op);
  return cause;
}

std::vector<std::string> Catalog::models(bool trusted_only) const {
  const std::shared_lock lock(mutex_);
  return models_locked(trusted_only);
}

std::size_t Catalog::index_of(const Cause& cause) const {
  // Several may be alike. A shared model is the strongest evidence, and then a shared showing.
  const auto likeness = [&](const Entry& entry) {
    if (!same_cause(entry.cause, cause)) return 0;
    if (!cause.model.empty() && entry.cause.model == cause.model) return 3;
    const std::vector<Showing>& showings = entry.cause.showings;
    return std::ranges::find_first_of(showings, cause.showings) != showings.end() ? 2 : 1;
  };
  const auto best = std::ranges::max_element(entries_, {}, likeness);
  return best == entries_.end() || likeness(*best) == 0 ? entries_.size() : best - entries_.begin();
}

std::vector<std::string> Catalog::models_locked(bool trusted_only) const {
  Words faults;
  for (const Entry& entry : entries_) {
    if (trusted_only ? entry.cause.trusts_model() : !entry.cause.model.empty())
      add_word(faults, entry.cause.model);
  }
  return faults;
}

std::string Catalog::unused_id(const Cause& cause) const {
  const auto is_taken = [&](const std::string& id) {
    return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.cause.id == id; });
  };
  std::string id = cause.id;
  for (int copy = 2; is_taken(id); ++copy) id = fmt::format("{}-{}", cause.id, copy);
  return id;
}

}  // namespace conform
