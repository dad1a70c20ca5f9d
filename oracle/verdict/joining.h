#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "engine/eager/analysis.h"
#include "engine/targets/target.h"

namespace conform {

// Joins several cases into one (a pack), whose function runs the body of each part in turn. The parts share
// no tensors.
class JoinedCase {
 public:
  // Whether `part` can be added: the joined case must stay within the size limits of a case file, and can't
  // have two different custom ops with the same name.
  bool has_room_for(const Case& part) const;

  // All parts must have the same `packing_class`.
  void add(const Case& part);

  const Case& whole() const { return whole_; }

  // The part that the target's error points to, if any.
  std::optional<std::size_t> suspect(const Execution& execution) const;

  // Whether both runs returned the tensors of every part. Only then may `share_of` be called.
  bool splits(const Execution& execution) const;
  // The results of one part, as if it had been run alone.
  Execution share_of(std::size_t part, const Execution& execution) const;

 private:
  struct Range {
    int begin = 0;
    int end = 0;
  };
  struct Part {
    Range inputs;
    Range outputs;
    Range body;
  };

  Observation share_of(const Part& part, const Observation& run) const;

  Case whole_;
  std::vector<Part> parts_;
};

// Whether the compiler's front end would do nothing but record the case's op calls, so that a fast path can
// bypass it. This requires straight-line tensor ops, a single call, static sizes, no gradients, no
// data-dependent shape, no `out=` that is strided or resized, and no in-place change of layout except
// permuting the dimensions of a temporary. The case must be defined, or illegal in its body.
bool can_bypass_front_end(const Analysis& analysis);

// Whether the case can be compiled in a pack with other cases. It can't be if:
// - it raises;
// - it changes an argument's layout, which changes how a compiler numbers the results of the whole function,
//   so a mistake there would show in the results of other cases;
// - Python reads tensor data or the graph may break, since a compiler may then give up on the whole function;
// - the record of one of its constructs doesn't allow it;
// - it has both gradients and arguments that share memory, since such bugs depend on the function's other
//   arguments.
bool can_be_packed(const Analysis& analysis);

// Defined cases can share a pack only if this key is equal for them. A compiler decides some things once for
// a whole function: its options, whether sizes are dynamic, whether arguments share memory, and whether a
// second call is recompiled. One case must not decide these for another.
std::string packing_class(const Analysis& analysis);

}  // namespace conform
