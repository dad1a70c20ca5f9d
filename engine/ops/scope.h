#pragma once

#include <string>
#include <vector>

#include "engine/program/program.h"
#include "engine/support/messages.h"

namespace conform {

// The ops and dtypes that programs may use. It starts with all, and only ever narrows.
struct Scope {
  Words skipped;  // As `called_name` gives them.
  DTypeSet dtypes = kAnyDType;
  bool only_table = false;  // No op that the table lacks.

  // An op's name stands for its in-place form and its synonyms too. All throw CaseError for an unknown name.
  void keep_ops(const std::vector<std::string>& names);
  void skip_ops(const std::vector<std::string>& names);
  void keep_dtypes(const std::vector<std::string>& names);
  void narrow_to(const Scope& other);

  bool skips(const Statement& statement) const;
  bool is_whole() const { return skipped.empty() && !only_table && (kAnyDType - dtypes).empty(); }
};

}  // namespace conform
