#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "oracle/causes/cause.h"

namespace conform {

// One pattern of one cause: the cause's id, and an index into its patterns.
using PatternId = std::pair<std::string, std::size_t>;

// Predicts which programs would only hit a bug that the campaign has already found. A program needs a bug's
// pattern to hit it, but the pattern may not be sufficient, and avoiding a broad pattern would hide other
// bugs. So this class counts how often the programs with each pattern really show its cause. It is
// thread-safe.
class Steering {
 public:
  // What to avoid in one batch of programs.
  class Forecast {
   public:
    bool is_empty() const { return simulated_.empty() && patterns_.empty(); }
    bool expects_known_bug(const Case& program, const Reference& reference) const;

    // Whether a backward pass that eager mode rejects nearly always shows a known missing check.
    bool expects_known_bug_if_backward_raises() const { return accepts_rejected_backward_; }

   private:
    friend class Steering;
    Dialect dialect_ = Dialect::Torch;
    // The trusted simulated bugs, each with the patterns that stand in for it where it can't be run.
    std::map<std::string, std::vector<Pattern>> simulated_;
    std::vector<Pattern> patterns_;
    bool accepts_rejected_backward_ = false;
  };

  explicit Steering(Dialect dialect) : dialect_(dialect) {}

  Forecast forecast(std::span<const Cause> causes) const;

  // Counts a program that was compiled, and returns the known patterns that it contains.
  std::vector<PatternId> count_sent(const Case& program, const Judgement& judgement,
                                    std::span<const Cause> causes);

  // Records that a program with these patterns turned out to show these causes.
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
