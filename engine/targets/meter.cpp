#include "engine/targets/meter.h"

#include <utility>

namespace conform {

void add_costs(Costs& total, const Costs& part) {
  for (const auto& [key, cost] : part) {
    total[key].compiles += cost.compiles;
    total[key].seconds += cost.seconds;
  }
}

void Meter::count_compile() {
  if (current_ != nullptr) ++costs_[current_ - kActivities.data()].compiles;
}

Costs Meter::take() {
  switch_to(current_);
  Costs costs;
  for (std::size_t i = 0; i < costs_.size(); ++i) {
    if (costs_[i].seconds > 0) costs[kActivities[i].key] = std::exchange(costs_[i], {});
  }
  return costs;
}

const ActivityName* Meter::switch_to(const ActivityName* next) {
  const auto now = std::chrono::steady_clock::now();
  if (current_ != nullptr)
    costs_[current_ - kActivities.data()].seconds += std::chrono::duration<double>(now - since_).count();
  since_ = now;
  return std::exchange(current_, next);
}

}  // namespace conform
