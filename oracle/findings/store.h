#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "oracle/findings/finding.h"

namespace conform {

// Deduplicates findings. It holds one for each cause on each target, whether that came from a diagnosis, a
// corpus or a campaign's folder.
class FindingStore {
 public:
  // Merges each finding into the stored finding of the same cause, or stores it as a new one. Returns the ids
  // that they end up with. Hits are added up, unless `hits_are_new` is false. The simpler case is kept,
  // except that a known finding always keeps its id and its case. The findings of one call are taken to be
  // distinct, and are never merged with each other.
  std::vector<std::string> add(std::vector<Finding> findings, bool hits_are_new = true);

  // Marks as known the findings that have this corpus case as their case, or have the cause that it records.
  // Throws CaseError.
  void recognize(const std::filesystem::path& path, const Case& program);

  const std::vector<Finding>& all() const { return findings_; }
  const Finding* find(const std::string& id) const;
  void erase(const std::string& id);

  // Gives write access to a finding, which must exist, and marks it as changed.
  Finding& change(const std::string& id);

  // The ids of the findings that were added or changed since the last call.
  Words take_changed() { return std::exchange(changed_, {}); }

 private:
  void give_id(Finding& finding);

  std::vector<Finding> findings_;
  Words changed_;
};

}  // namespace conform
