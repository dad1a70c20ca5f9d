#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// Learns which statements make a target refuse, raise or crash, and so would spoil a pack.
class FailureForecast {
 public:
  // For each statement of a body, a few descriptions of it: its op, what it changes, or both.
  using Features = std::vector<std::vector<std::string>>;
  static Features features_of(const Case& program, Dialect dialect);  // Of a defined case.

  void passed(const Features& features);
  void failed(const Features& features, int statement);  // -1 if the target didn't say where.

  // An estimate of the chance that the case fails; 0 if nothing like it has.
  double risk(const Features& features) const;

 private:
  struct Record {
    double failures = 0;
    double passes = 0;
  };
  double risk_of(const std::vector<std::string>& statement) const;

  std::unordered_map<std::string, Record> records_;
};

}  // namespace conform
