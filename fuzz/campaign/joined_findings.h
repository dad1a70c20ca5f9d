#pragma once

#include <filesystem>
#include <vector>

#include "oracle/findings/finding.h"

namespace conform {

// The findings of several campaigns, one for each cause on each target.
class JoinedFindings {
 public:
  struct Group {
    Finding finding;  // With the smallest case.
    Bulk bulk;
    std::vector<std::filesystem::path> folders;  // Those of its members.
    std::vector<Case> variants;                  // Their other cases.
  };

  // Adds all the findings of the campaign at `root`. Their hits count only if it is `counted`.
  void add(const std::filesystem::path& root, std::vector<Finding> findings, bool counted);

  // Makes the findings known that have the cause which a case of the corpus records for their target.
  void recognize(const std::filesystem::path& path, const Case& program);

  // Gives the groups, each with an id of its own.
  std::vector<Group> take() &&;

 private:
  std::vector<Group> groups_;
};

}  // namespace conform
