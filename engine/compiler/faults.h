#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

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
};

struct FaultEntry {
  Fault fault;
  std::string_view name;         // For --fault.
  std::string_view description;  // One line.
  std::string_view models;       // The address of the public report.
};

// In the order of the enum.
std::span<const FaultEntry> fault_table();

class Faults {
 public:
  Faults() = default;

  // Throws std::invalid_argument, listing the faults, for a name that is not among them.
  explicit Faults(std::span<const std::string> names);

  bool has(Fault fault) const { return (bits_ >> static_cast<unsigned>(fault) & 1U) != 0; }

 private:
  std::uint32_t bits_ = 0;
};

}  // namespace conform
