#pragma once

#include <array>
#include <string_view>

namespace conform {

// What makes a campaign find more for its time. Each can be switched off, to measure what it is worth.
struct Ideas {
  bool packing = true;
  bool prediction = true;
  bool shortcuts = true;
  bool observable = true;
  bool novelty = true;
  bool mutation = true;
  bool thrift = true;
  bool steering = true;
  bool cheap_reduction = true;
  bool models = true;
  bool blame = true;
  bool generalizing = true;
};

struct IdeaEntry {
  std::string_view name;  // For --without.
  bool Ideas::*is_on;
};

inline constexpr auto kIdeas = std::to_array<IdeaEntry>({
    {"packing", &Ideas::packing},
    {"prediction", &Ideas::prediction},
    {"shortcuts", &Ideas::shortcuts},
    {"observable", &Ideas::observable},
    {"novelty", &Ideas::novelty},
    {"mutation", &Ideas::mutation},
    {"thrift", &Ideas::thrift},
    {"steering", &Ideas::steering},
    {"cheap-reduction", &Ideas::cheap_reduction},
    {"models", &Ideas::models},
    {"blame", &Ideas::blame},
    {"generalizing", &Ideas::generalizing},
});

}  // namespace conform
