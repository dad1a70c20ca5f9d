#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "fuzz/campaign/gaps.h"
#include "fuzz/campaign/samples.h"
#include "fuzz/campaign/support.h"
#include "fuzz/campaign/triage.h"
#include "fuzz/generator/selector.h"
#include "fuzz/generator/usage.h"

namespace conform {

// A stored case to judge again.
struct Recheck {
  Case program;
  Provenance provenance;
};

// One thread's work on one target: it has programs judged, counts them, and hands what diverges to triage.
class Job {
 public:
  struct Shared {
    const CampaignOptions& options;
    TimeLimit limit;
    CampaignState& state;
    const Folder& folder;
    Samples& samples;
    Gaps& gaps;
    Triage& triage;
    Steering& steering;
    Support& support;
  };

  Job(const Shared& shared, std::unique_ptr<Target> target);

  Target& target() { return *target_; }
  const JudgeOptions& judging() const { return judging_; }

  // Counts a judged program. No saved summary has that without what `also` does.
  void count(const Case& program, const Judgement& judgement,
             const std::function<void(CampaignSummary&)>& also = {});

  // Hands a divergence to triage, and a gap to the gaps.
  void admit(const Case& program, const Judgement& judgement, Provenance provenance = {});

  // How many programs to take next: none if there would be no time to examine what they show.
  std::int64_t batch_size();

  void judge_again(std::span<const Recheck> rechecks);

  // Chooses and judges the programs with those numbers. It steers away from the causes.
  void fuzz(std::int64_t first, std::int64_t end, const std::vector<Cause>& causes);

  // Helps to empty the queue of divergences.
  void triage();

  int pack() const { return pack_; }

  std::int64_t generated = 0;  // By this job,
  std::int64_t compared = 0;   // and of those, with a verdict that could have been a finding,
  std::int64_t changed = 0;    // and of those, that the compiler did more with than run them as they were.

 private:
  // Calls take(i, judgement, exercise) for each trial that was judged.
  template <class Take>
  void judge_all(const std::vector<Trial>& trials, Take take);
  Trial choose(std::int64_t index, const Steering::Forecast& forecast);
  int share_of(int percent) const;
  Extra draw_extra(Choices& choices) const;
  Constructs draw_constructs(Choices& choices) const;
  bool try_constructs(Generated& generated, const Constructs& constructs, const Steering::Forecast* avoided,
                      Choices& choices);
  bool is_worth_compiling(const Generated& generated, Choices& choices);
  Options options_for(std::int64_t index) const;

  const Shared shared_;
  const CampaignOptions& options_ = shared_.options;
  const std::unique_ptr<Target> target_;
  const JudgeOptions judging_;
  const int pack_;
  Selector selector_;
  selection::UsageTracer tracer_;
  double seconds_ = 0;  // In `fuzz` and `triage`.
  double seconds_per_compile_ = 0;
};

}  // namespace conform
