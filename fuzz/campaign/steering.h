#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "oracle/causes/cause.h"

namespace conform {

// One pattern of one cause: the cause's id, and the pattern's place among its patterns.
using PatternId = std::pair<std::string, std::size_t>;

// Predicts which programs would only meet a bug that the campaign has already. A pattern is necessary for its
// bug but need not be sufficient, and avoiding a broad one would hide other bugs. So this counts how often a
// program with each pattern has shown that pattern's cause. Any thread may use it.
class Steering {
 public:
  // What to avoid in one batch of programs.
  class Forecast {
   public:
    bool expects_known_bug(const Case& program, const Reference& reference) const;

   private:
    friend class Steering;
    Dialect dialect_ = Dialect::Torch;
    std::vector<std::string> faults_;  // The simulated bugs that are trusted.
    std::vector<Pattern> patterns_;
  };

  explicit Steering(Dialect dialect) : dialect_(dialect) {}

  Forecast forecast(std::span<const Cause> causes) const;

  // Counts a program that was compiled, and gives the patterns that it has.
  std::vector<PatternId> count_sent(const Case& program, std::span<const Cause> causes);

  // Says which causes a program with those patterns has shown.
  void count_shown(const std::vector<PatternId>& patterns, const Words& causes);

 private:
  struct Tally {
    int sent = 0;
    int shown = 0;
  };

  const Dialect dialect_;
  mutable std::mutex mutex_;
  std::map<PatternId, Tally> tallies_;
};

}  // namespace conform
