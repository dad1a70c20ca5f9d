#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/tensor/dtype.h"

namespace conform {

// The faults planted in the built-in compiler. Each is an executable theory of a public bug.
enum class Fault : std::uint8_t {
  DropInplace,
  StaleView,
  AcceptIllegal,
  StridedWrite,
  GappedWrite,
  LostOffset,
  SplitIdentity,
  ExpandedResult,
  ReusedGraph,
  NoopAlias,
  LateCopy,
  CseAcrossWrite,
  DeadViewWrite,
  ClobberedResult,
  CopyBackAlias,
  OverlappingRead,
  SunkRead,
  DTypeViewRead,
  EarlyReuse,
  MergedResults,
};

struct FaultEntry {
  Fault fault;
  std::string_view name;               // For --fault.
  std::string_view description;        // One line.
  std::string_view models;             // The address of the public report.
  Dialect framework = Dialect::Torch;  // The one that had the bug.
  std::string_view finding;            // What a campaign calls a cause that it explains, if not by its name.
};

// In the order of the enum.
std::span<const FaultEntry> fault_table();

class Faults {
 public:
  Faults() = default;

  // Throws std::invalid_argument, listing the faults, for a name that is not among them.
  explicit Faults(std::span<const std::string> names);

  bool has(Fault fault) const { return (bits_ >> static_cast<unsigned>(fault) & 1U) != 0; }

  // Whether a tensor that the faults of Paddle's to_static mistake for a temporary has its buffer reused.
  // That is the work of a pass in Paddle, so it goes with the reinplace pass here.
  bool reuses_temporaries = true;

 private:
  std::uint32_t bits_ = 0;
};

}  // namespace conform
