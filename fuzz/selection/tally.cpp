#include "fuzz/selection/tally.h"

namespace conform::selection {
namespace {

const double kK = 3, kP = 1;
const std::array<double, kTopics> kWeights = {1, 0.5, 0.3, 1.5, 0.5, 1.5, 1, 1, 12, 1, 0.3};

}  // namespace

void Tally::add(std::span<const Feature> features) {
  for (const Feature& feature : features) {
    Totals& totals = totals_[static_cast<std::size_t>(feature.topic)];
    ++totals.sent;
    if (counts_[feature.hash & (counts_.size() - 1)]++ == 0) ++totals.distinct;
  }
}

double Tally::worth(std::span<const Feature> features) const {
  double sum = 0;
  for (const Feature& feature : features) {
    const auto topic = static_cast<std::size_t>(feature.topic);
    const double count = counts_[feature.hash & (counts_.size() - 1)];
    const double d = 1 + kK * count * totals_[topic].distinct / totals_[topic].sent;
    sum += kWeights[topic] / (kP == 2 ? d * d : d);
  }
  return sum;
}

}  // namespace conform::selection
