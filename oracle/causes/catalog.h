#pragma once

#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "oracle/causes/cause.h"
#include "oracle/causes/study.h"

namespace conform {

// The causes found so far on one target. It recognizes them in other programs, before a compile and after.
// Any thread may use it.
class Catalog {
 public:
  explicit Catalog(const TargetInfo& target);

  struct Attribution {
    std::string id;

    // If it rests on a pattern or an error alone, another bug may lie behind these statements of the body.
    std::vector<int> suspects;
    bool by_pattern = false;
    std::string stage;  // The cause's.
  };

  // The cause that accounts for the symptom, by its model, its error or one of its patterns.
  std::optional<Attribution> attribute(const Study& study, const Judgement& judgement,
                                       const Symptom& symptom) const;

  // Whether the models that are as broad as their bugs predict the symptom exactly.
  bool is_modelled(const Case& program, const Judgement& judgement, const Symptom& symptom) const;

  // The models and patterns that say a program will diverge.
  struct Forecast {
    struct Theory {
      std::size_t cause = 0;
      int showing = -1;  // Or the model.
    };
    std::vector<Theory> theories;
    double chance = 0;             // By the track record of the best.
    double chance_of_failure = 0;  // The same for the causes that can make static raise or crash.
  };
  Forecast forecast(const Case& program, const Reference& reference) const;
  void record(const Forecast& forecast, bool diverged);

  // The id of the cause that is the same bug, if there is one.
  std::optional<std::string> find(const Cause& cause) const;

  // Joins the cause to the one that is the same bug, or adds it, with its id changed if that is taken. Gives
  // the entry.
  Cause add(Cause cause);

  // The same without joining, for a cause that an earlier campaign told apart from the others.
  Cause restore(Cause cause);

  // Notes ops with which a cause was hit, and gives the entry.
  Cause note_ops(const std::string& id, const Words& ops);

  std::vector<std::string> models(bool trusted_only = false) const;

 private:
  struct Entry {
    Cause cause;
    std::vector<TrackRecord> records;  // For each showing.
  };

  Cause enter(Cause cause, bool joins);
  std::size_t index_of(const Cause& cause) const;
  std::vector<std::string> models_locked(bool trusted_only) const;
  std::string unused_id(const Cause& cause) const;

  const Dialect dialect_;
  const std::vector<std::string> allowed_models_;
  mutable std::shared_mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace conform
