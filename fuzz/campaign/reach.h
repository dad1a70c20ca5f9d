#pragma once

#include <cstdint>
#include <optional>

#include "oracle/verdict/pack.h"

namespace conform {

// Finds out which of one job's programs are reached, which means that the target generates other code for
// them than its baseline does.
class Reach {
 public:
  enum class Mode : std::uint8_t {
    Unknown,     // There is no baseline, or neither side shows its code.
    Everywhere,  // Even trivial programs differ, as they do for two compilers, so every program counts.
    Measured,    // Each program is also compiled by the baseline.
  };

  // Compiles a few trivial programs on both sides to choose the mode.
  Reach(Target& target, const JudgeOptions& options);

  Mode mode() const { return mode_; }

  // Whether programs that are compiled in packs of this size should be compared with the baseline.
  bool is_worth_measuring(int pack) const;

  // Whether a judged program is reached, or nothing if that is unknown. If its pack differed, it is compiled
  // again alone, as long as that has taken little of the job's work.
  std::optional<bool> of(const Trial& trial, const Judgement& judgement, const PackOptions& packing);

 private:
  Target& target_;
  Mode mode_ = Mode::Unknown;
  std::int64_t programs_ = 0;
  std::int64_t in_differing_packs_ = 0;
};

}  // namespace conform
