#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace conform {

// How much of a campaign may go to reduction: a third in all, a fifth for what seem to be repeats, and a
// twentieth for reference gaps. A campaign without a time limit counts runs in place of seconds, so that a
// seed replays exactly, and it reduces every novel lead.
class Budget {
 public:
  Budget(std::optional<std::chrono::duration<double>> time, int jobs) : time_(time), jobs_(jobs) {}

  void spend(double seconds, int runs) {
    seconds_ += seconds;
    runs_ += runs;
  }

  void spend_on_gap(double seconds) {
    seconds_ += seconds;
    gap_seconds_ += seconds;
  }

  // Of each job, on average.
  double seconds() const { return seconds_ / jobs_; }

  // Of the third, for a campaign with a time limit. A little is kept for the run that is under way at the
  // end.
  std::chrono::duration<double> left() const {
    return time_.value_or(std::chrono::seconds(0)) * 0.33 - std::chrono::duration<double>(seconds());
  }

  // Novel leads come early, so a third of their share is there from the start.
  bool allows_novel(double elapsed) const {
    return !time_ || (seconds() < (time_->count() + 2 * elapsed) / 9 && left().count() > 0);
  }

  bool allows_gaps(double elapsed) const { return !time_ || gap_seconds_ / jobs_ < elapsed / 20; }

  bool allows_repeats(double elapsed, std::int64_t programs) const {
    // A run of the reducer's costs the engine's work on several candidates too.
    return time_ ? seconds() < elapsed / 5 : runs_ < programs / 5;
  }

 private:
  std::optional<std::chrono::duration<double>> time_;
  int jobs_;
  double seconds_ = 0;
  double gap_seconds_ = 0;
  std::int64_t runs_ = 0;
};

}  // namespace conform
