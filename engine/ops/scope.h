#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/program/program.h"
#include "engine/support/messages.h"

namespace conform {

// The ops and dtypes that programs may use. A new Scope allows all of them, and its methods only restrict it.
struct Scope {
  Words skipped;  // Op names, as `callee_name` returns them.
  // For an op's name, the dtypes that its first tensor operand may not have. Only the generator heeds this.
  std::map<std::string, DTypeSet> skipped_dtypes;
  DTypeSet dtypes = kAnyDType;
  bool only_table = false;  // Unmodelled ops are excluded.

  // An op's name also covers its in-place form and its aliases. An unknown name throws CaseError.
  void keep_ops(const std::vector<std::string>& names);
  void skip_ops(const std::vector<std::string>& names);
  void keep_dtypes(const std::vector<std::string>& names);
  void narrow_to(const Scope& other);

  bool skips(const Statement& statement) const;
  bool allows_everything() const {
    return skipped.empty() && skipped_dtypes.empty() && !only_table && (kAnyDType - dtypes).empty();
  }
};

}  // namespace conform
