#pragma once

#include <map>
#include <variant>

#include "engine/program/constructs.h"
#include "fuzz/generator/policy.h"

namespace conform {

// Learns what each kind of program still yields: the new findings that need it, for the programs sent that
// had it. It counts programs and not seconds, so that a seed replays.
class Yields {
 public:
  using Kind = std::variant<Extra, Construct>;

  void note_sent(const Case& program);
  void note_found(const Case& minimal);

  // By how much to multiply the kind's usual share of the programs: from a half to two.
  double factor(Kind kind) const;

 private:
  struct Counts {
    double sent = 0;
    double found = 0;
  };

  void add(const Case& program, double Counts::*count);

  Counts all_;
  std::map<Kind, Counts> kinds_;
};

}  // namespace conform
