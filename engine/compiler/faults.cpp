#include "engine/compiler/faults.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace conform {
namespace {

constexpr auto kFaults = std::to_array<FaultEntry>({
    {Fault::DropInplace, "drop-inplace", "an in-place op is compiled as its out-of-place form",
     "https://github.com/PaddlePaddle/Paddle/issues/79145", Dialect::Paddle, "dropped-write"},
    {Fault::StaleView, "stale-view", "a view is compiled as a copy, so it misses later writes",
     "https://github.com/PaddlePaddle/Paddle/issues/79147", Dialect::Paddle, "wrong-view-write"},
    {Fault::AcceptIllegal, "accept-illegal", "an in-place op is checked only by its out-of-place rules",
     "https://github.com/PaddlePaddle/Paddle/issues/79144", Dialect::Paddle, "accepted-write"},
    {Fault::StridedWrite, "strided-write", "a write to a strided tensor is stored as if it were contiguous",
     "https://github.com/pytorch/pytorch/issues/128202"},
    {Fault::GappedWrite, "gapped-write", "a write through a view with gaps zeroes the gaps",
     "https://github.com/pytorch/pytorch/issues/198102"},
    {Fault::LostOffset, "lost-offset", "a returned view of aliased, mutated inputs loses its offset",
     "https://github.com/pytorch/pytorch/issues/198095"},
    {Fault::SplitIdentity, "split-identity", "an op that returns its operand is compiled as a new view",
     "https://github.com/pytorch/pytorch/issues/198100"},
    {Fault::ExpandedResult, "expanded-result", "a result inherits the zero strides of an expanded operand",
     "https://github.com/pytorch/pytorch/issues/183986"},
    {Fault::ReusedGraph, "reused-graph", "a graph is reused for arguments that alias differently",
     "https://github.com/pytorch/pytorch/issues/139789"},
    {Fault::NoopAlias, "noop-alias", "a returned no-op is removed, so the output aliases its source",
     "https://github.com/pytorch/pytorch/issues/197893"},
    {Fault::LateCopy, "late-copy", "a copy of an input is removed though the input is written later",
     "https://github.com/pytorch/pytorch/issues/198131"},
    {Fault::CseAcrossWrite, "cse-across-write", "equal expressions are merged across a write to an operand",
     "https://github.com/pytorch/torchdynamo/issues/1235"},
    {Fault::DeadViewWrite, "dead-view-write", "a write through a view of an intermediate is removed as dead",
     "https://github.com/pytorch/pytorch/issues/104463"},
    {Fault::ClobberedResult, "clobbered-result", "an output is stored in an input's buffer, then overwritten",
     "https://github.com/pytorch/pytorch/issues/198094"},
    {Fault::CopyBackAlias, "copy-back-alias", "an output that is copied to an input aliases that input",
     "https://github.com/pytorch/pytorch/issues/195451"},
    {Fault::OverlappingRead, "overlapping-read", "a fused loop overwrites elements that it has yet to read",
     "https://github.com/pytorch/pytorch/issues/198270"},
    {Fault::SunkRead, "sunk-read", "a read that fusion moved past a write sees that write",
     "https://github.com/pytorch/pytorch/issues/94777"},
    {Fault::DTypeViewRead, "dtype-view-read", "a write ignores a pending read through a dtype view",
     "https://github.com/pytorch/pytorch/issues/198101"},
    {Fault::EarlyReuse, "early-reuse", "a buffer is reused while a view of it is still to be read",
     "https://github.com/pytorch/pytorch/pull/100332"},
    {Fault::MergedResults, "merged-results", "equal expressions are merged though both are returned",
     "https://github.com/pytorch/pytorch/pull/134726"},
});

}  // namespace

std::span<const FaultEntry> fault_table() { return kFaults; }

Faults::Faults(std::span<const std::string> names) {
  for (const std::string& name : names) {
    const auto* entry = std::ranges::find(kFaults, name, &FaultEntry::name);
    if (entry == kFaults.end()) {
      std::string known;
      for (const FaultEntry& other : kFaults)
        known += fmt::format("{}{}", known.empty() ? "" : ", ", other.name);
      throw std::invalid_argument(fmt::format("unknown fault '{}'; the planted faults are {}", name, known));
    }
    bits_ |= 1U << static_cast<unsigned>(entry->fault);
  }
}

}  // namespace conform
