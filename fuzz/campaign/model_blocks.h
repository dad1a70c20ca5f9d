#pragma once

#include <functional>
#include <optional>

#include "engine/targets/target.h"
#include "fuzz/mutator/mutator.h"

namespace conform {

// The source of the programs of Construct::ModelBlocks. Each starts as ordinary layers or as one of the
// compiler's rewrite patterns, and most are then mutated. Only one thread may use it at a time.
class ModelBlocks {
 public:
  // Adds the constructs to a block, or returns false if the result should not be tested.
  using Complete = std::function<bool(Generated&, const Constructs&)>;

  // A pattern may need constructs of its own, such as gradients. It is skipped unless they are `allowed`.
  ModelBlocks(const GeneratorOptions& options, const TargetInfo& target, Constructs allowed);

  // The block stays within the target's scope and `narrower`, if that is given. If the options name ops, it
  // calls one of them. Returns nothing if no such block turns up.
  std::optional<Generated> draw(const Constructs& constructs, const Scope* narrower, const Complete& complete,
                                Choices& choices) const;

  // Names the patterns that have already fired. Blocks that aren't mutated then prefer the other patterns.
  void set_fired_patterns(Words fired) { fired_patterns_ = std::move(fired); }

 private:
  std::optional<Case> draw_pattern(const Words& avoided, Choices& choices) const;
  std::optional<Generated> draw_block(bool from_pattern, bool mutated, Choices& choices) const;
  bool calls_named_op(const Case& program) const;

  const GeneratorOptions options_;
  const TargetInfo& target_;
  const Constructs allowed_;
  const Mutator mutator_;
  Words fired_patterns_;
};

}  // namespace conform
