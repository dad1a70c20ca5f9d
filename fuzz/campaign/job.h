#pragma once

#include <cstdint>

#include "fuzz/campaign/triage.h"
#include "fuzz/generator/selector.h"
#include "fuzz/generator/usage.h"

namespace conform {

// One thread's work on one target: it chooses programs, has them judged in packs, and hands them to triage.
class Job {
 public:
  struct Shared {
    const CampaignOptions& options;
    const GeneratorOptions& generating;
    const ReduceOptions& limits;
    Ledger& ledger;
    Catalog& catalog;
    Triage& triage;
    Samples& samples;
  };

  Job(const Shared& shared, Target& target);

  // Enough programs that those which can't share a pack with the rest fill packs of their own.
  std::int64_t batch_size() const;

  // Judges the programs with those numbers, and any that wait for a recheck. Says whether there were any.
  bool judge_batch(std::int64_t first, std::int64_t end);

 private:
  Exercise sample(const Case& program, const Judgement& judgement);
  Generated choose(std::int64_t index);

  const Shared shared_;
  Target& target_;
  PackOptions packing_;
  Packer packer_;
  Selector selector_;
  selection::UsageTracer tracer_;
  std::size_t parents_ = 0;  // Of the ledger's, those that the selector has.
};

}  // namespace conform
