#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "oracle/findings/finding.h"

namespace conform {

// One finding for each cause on each target, whether it comes from a diagnosis, a corpus or a folder.
class FindingStore {
 public:
  // Joins each to the finding of its cause, if there is one, and gives the ids that they end up under. Hits
  // add up, and the plainer case stays; but a known finding keeps its id and its case. Those of one call have
  // been told apart, so they stay apart. Hits that may have been counted before are not added.
  std::vector<std::string> add(std::vector<Finding> findings, bool hits_are_new = true);

  // Makes the findings known that a case of the corpus is, or records the cause of. Throws CaseError.
  void recognize(const std::filesystem::path& path, const Case& program);

  const std::vector<Finding>& all() const { return findings_; }
  const Finding* find(const std::string& id) const;
  void erase(const std::string& id);

  // The finding must be there. It then counts as changed.
  Finding& change(const std::string& id);

  // The ids of those that are new or have changed since this was last asked.
  Words take_changed() { return std::exchange(changed_, {}); }

 private:
  void give_id(Finding& finding);

  std::vector<Finding> findings_;
  Words changed_;
};

}  // namespace conform
