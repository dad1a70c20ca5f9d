#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>

namespace conform {

// The steps of a campaign, in the order in which a program goes through them.
enum class Activity : std::uint8_t {
  Start,
  Corpus,
  Generate,
  Compare,
  Match,
  Locate,
  Reduce,
  Simplify,
  Confirm,
  Blame,
  Vary,
  Report
};

struct ActivityName {
  const char* key;  // In summary.json.
  const char* description;
};
inline constexpr auto kActivities = std::to_array<ActivityName>({
    {"start", "starting the target"},
    {"corpus", "replaying the corpus and earlier findings"},
    {"generate", "generating programs"},
    {"compare", "running programs eagerly and compiled"},
    {"match", "matching divergences to causes"},
    {"locate", "running the compiler's intermediate graphs"},
    {"reduce", "removing statements"},
    {"simplify", "simplifying shapes, dtypes and numbers"},
    {"confirm", "confirming in a fresh worker"},
    {"blame", "finding the stage and the pass to blame"},
    {"vary", "swapping ops to find the essential ones"},
    {"report", "preparing reports"},
});

struct Cost {
  std::int64_t compiles = 0;
  double seconds = 0;
};
using Costs = std::map<std::string, Cost>;  // By the activity's key.

void add_costs(Costs& total, const Costs& part);

// Counts the compiles and the seconds that one thread spends on each activity.
class Meter {
 public:
  // Charges all costs to one activity during its lifetime. A nested scope takes over until it ends.
  class Scope {
   public:
    Scope(Meter& meter, Activity activity) : meter_(meter), outer_(meter.switch_to(&name_of(activity))) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { meter_.switch_to(outer_); }

   private:
    Meter& meter_;
    const ActivityName* outer_;
  };

  static const ActivityName& name_of(Activity activity) {
    return kActivities[static_cast<std::size_t>(activity)];
  }

  [[nodiscard]] Scope during(Activity activity) { return {*this, activity}; }
  void count_compile();

  // Returns the costs since the last call.
  Costs take();

 private:
  const ActivityName* switch_to(const ActivityName* next);

  const ActivityName* current_ = nullptr;  // Nothing is counted outside a scope.
  std::chrono::steady_clock::time_point since_;
  std::array<Cost, kActivities.size()> costs_;
};

}  // namespace conform
