#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/tensor/dtype.h"

namespace conform {

// The faults that can be planted in the built-in compiler. Each one simulates a publicly reported bug.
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
  std::string_view report_url;         // The URL of the public bug report.
  Dialect framework = Dialect::Torch;  // The framework that had the bug.
  std::string_view finding;            // The name of a cause that matches it. If empty, `name` is used.
};

// In the order of the enum.
std::span<const FaultEntry> fault_table();

class Faults {
 public:
  Faults() = default;

  // Throws std::invalid_argument for an unknown name. The message lists the faults.
  explicit Faults(std::span<const std::string> names);

  bool has(Fault fault) const { return (bits_ >> static_cast<unsigned>(fault) & 1U) != 0; }

  // Whether the faults that simulate Paddle's to_static reuse the buffer of a tensor that they mistake for a
  // temporary. In Paddle a pass does this, so here it is on only when the reinplace pass is.
  bool reuses_temporaries = true;

 private:
  std::uint32_t bits_ = 0;
};

}  // namespace conform
