#include "fuzz/generator/tally.h"

namespace conform::selection {
namespace {

// What a feature that was never sent is worth. A program has many of some topics, and at most one of Calls.
constexpr double weight_of(Topic topic) {
  switch (topic) {
    case Topic::Chain:
      return 0.1;
    case Topic::OpDetail:
    case Topic::WriteDetail:
    case Topic::IllegalDetail:
      return 0.3;
    case Topic::Op:
      return 0.5;
    case Topic::Escape:
    case Topic::OrderDetail:
    case Topic::Illegal:
      return 1.25;
    case Topic::Operand:
    case Topic::Write:
    case Topic::Order:
      return 3;
    case Topic::Calls:
      break;
  }
  return 15;
}

// A feature that has been sent as often as the mean of its topic is worth 1 / (1 + kWear) of a new one.
constexpr double kWear = 3;

}  // namespace

void Tally::add(std::span<const Feature> features) {
  for (const Feature& feature : features) {
    Totals& totals = totals_[static_cast<std::size_t>(feature.topic)];
    ++totals.sent;
    if (counts_[feature.hash % kSlots]++ == 0) ++totals.distinct;
  }
}

double Tally::worth(std::span<const Feature> features) const {
  double sum = 0;
  for (const Feature& feature : features) {
    const Totals& totals = totals_[static_cast<std::size_t>(feature.topic)];
    sum += weight_of(feature.topic) * totals.sent /
           (totals.sent + kWear * totals.distinct * counts_[feature.hash % kSlots]);
  }
  return sum;
}

}  // namespace conform::selection
