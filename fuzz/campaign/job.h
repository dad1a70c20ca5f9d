#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "fuzz/campaign/mismatch_log.h"
#include "fuzz/campaign/model_blocks.h"
#include "fuzz/campaign/reach.h"
#include "fuzz/campaign/samples.h"
#include "fuzz/campaign/seed_pool.h"
#include "fuzz/campaign/triage.h"
#include "fuzz/campaign/unsupported_ops.h"
#include "fuzz/generator/selector.h"
#include "fuzz/generator/usage.h"

namespace conform {

// A stored case to judge again.
struct Recheck {
  Case program;
  Provenance provenance;
};

// One thread's work on one target. It generates programs, judges and counts them, and passes divergences to
// triage.
class Job {
 public:
  struct Shared {
    const CampaignOptions& options;
    TimeLimit limit;
    CampaignState& state;
    const Folder& folder;
    Samples& samples;
    MismatchLog& mismatches;
    Triage& triage;
    Steering& steering;
    UnsupportedOps& unsupported_ops;
    SeedPool& pool;
  };

  Job(const Shared& shared, std::unique_ptr<Target> target);

  Target& target() { return *target_; }
  const JudgeOptions& judging() const { return judging_; }

  // Counts a judged program. `also` runs under the same lock, so a saved summary has both updates or neither.
  void count(const Case& program, const Judgement& judgement,
             const std::function<void(CampaignSummary&)>& also = {});

  // Passes a divergence to triage, and a reference mismatch to the mismatch log.
  void admit(const Case& program, const Judgement& judgement, Provenance provenance = {});

  // How many programs to run next. It is 0 if there would be no time left to examine their divergences.
  std::int64_t batch_size();

  void judge_again(std::span<const Recheck> rechecks);

  // Generates and judges the programs numbered from `first` up to `end`, steering away from `causes`.
  void fuzz(std::int64_t first, std::int64_t end, const std::vector<Cause>& causes);

  // Helps to empty the queue of divergences.
  void triage();

  int pack() const { return pack_; }
  Reach::Mode reach_mode() const { return reach_.mode(); }

  std::int64_t generated = 0;  // The programs that this job has generated and judged.
  // Of those, the ones whose runs were compared, and so could have been findings.
  std::int64_t compared = 0;
  // Of the generated programs, the ones that the compiler did not just run unchanged.
  std::int64_t changed = 0;

 private:
  // A program to test, with its number. If it has no parent, it was generated.
  struct Planned {
    std::int64_t index = 0;
    Mutant mutant;
    std::optional<SeedPool::Parent> parent;
    bool is_model_block = false;
  };

  PackOptions packing(int size) const;
  // Calls take(i, judgement, coverage) for each trial that was judged.
  template <class Take>
  void judge_all(const std::vector<Trial>& trials, const PackOptions& options, Take take);
  void test(std::span<const Planned> planned, int pack, const std::vector<Cause>& causes);
  void learn_from(const Planned& planned, const Judgement& judgement, std::optional<bool> reached);
  std::optional<Planned> mutate(std::int64_t index, const Steering::Forecast& forecast);
  Planned choose(std::int64_t index, const Steering::Forecast& forecast);
  void call_with_example_first(Planned& planned, const Steering::Forecast& forecast) const;
  int per_mille_of(int percent) const;
  ExtraOps draw_extra(Choices& choices) const;
  Constructs constructs_for(std::int64_t index, Choices& choices) const;
  bool try_constructs(Generated& generated, const Constructs& constructs, const Steering::Forecast& avoided,
                      Choices& choices);
  bool is_worth_compiling(const Generated& generated, const Steering::Forecast& avoided, Choices& choices);
  Options options_for(std::int64_t index) const;

  const Shared shared_;
  const CampaignOptions& options_ = shared_.options;
  const std::unique_ptr<Target> target_;
  const TargetInfo& info_ = target_->info();
  const bool exports_ = framework_of(info_) != nullptr && framework_of(info_)->own.exports;
  const JudgeOptions judging_;
  const int pack_;
  const bool steers_ = options_.uses(FeatureSwitch::Steering) && !options_.eager_only;
  const Steering::Forecast nothing_avoided_{};
  Selector selector_;
  Mutator mutator_;
  ModelBlocks model_blocks_;
  Reach reach_;
  selection::UsageTracer tracer_;
  double seconds_ = 0;  // The time spent in `fuzz` and `triage`.
  double seconds_per_compile_ = 0;
};

}  // namespace conform
