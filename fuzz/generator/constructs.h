#pragma once

#include <optional>
#include <span>

#include "fuzz/generator/generator.h"
#include "fuzz/generator/rewriter.h"

namespace conform {

// How a construct is generated. engine/program/constructs.h has the rest of its record.
struct ConstructGenerator {
  Construct construct;
  // Adds the construct, or returns false if the program has no place for it. It is null for a construct that
  // is a source of programs, which a campaign provides.
  bool (*add)(Rewriter&) = nullptr;
  int per_mille = 0;              // Its share of a campaign's programs.
  int per_mille_if_exported = 0;  // The share on an exporter, if that is different.
  // Other constructs that such a program gets, each with a percentage. It can't do without one that has 100.
  std::vector<std::pair<Construct, int>> companions;
  bool needs_floats = false;     // Most of the program's tensors have to be floats.
  bool needs_framework = false;  // The engine can't evaluate it alone.
};

// In the order in which the constructs are added.
std::span<const ConstructGenerator> construct_generators();
const ConstructGenerator& generator_of(Construct construct);

// Draws the constructs of one program. They are the `named` ones, and each of the `allowed` ones as often as
// its share says, divided by `rarity`.
Constructs draw_constructs(Constructs named, const Constructs& allowed, bool is_exported, int rarity,
                           Choices& choices);

// Makes one attempt to add the constructs to a straight-line program. The engine finds the result defined,
// but the framework may still reject it; see `eager_may_reject`.
std::optional<Generated> add_constructs(const Generated& plain, const Constructs& constructs,
                                        Choices& choices, const ConstructOptions& target = {});

}  // namespace conform
