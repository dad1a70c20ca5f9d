#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fuzz/campaign/lead.h"
#include "oracle/reducer.h"

namespace conform {

// The cases of the corpus that diverged as their records say, and so the kinds of finding that are not new.
// Any thread may use it.
class KnownCases {
 public:
  explicit KnownCases(Dialect dialect) : dialect_(dialect) {}

  void add(Lead lead);

  // Whether one of the cases belongs to the finding. An accepted finding is minimal and tells at once. Other
  // cases are reduced to find out, each at most once, and only if they contain the finding's pattern.
  bool has(const std::string& id, const Outline& pattern, Target& target, ReduceOptions options);

  // The finding that a clue seems to repeat, for a clue that will not be reduced.
  std::optional<std::string> resembling(const Outline& clue) const;

 private:
  struct Unreduced {
    std::size_t lead;
    std::size_t clue;
  };

  Dialect dialect_;
  mutable std::mutex mutex_;
  std::vector<Lead> leads_;
  std::vector<Unreduced> unreduced_;
  std::set<std::string> ids_;
  std::map<Outline, std::string> patterns_;
};

}  // namespace conform
