#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "engine/eager/analysis.h"
#include "engine/targets/target.h"

namespace conform {

// Several cases as one, whose function does the work of each in turn on tensors of its own.
class JoinedCase {
 public:
  // Whether the whole would still be within the limits of a case file, with one custom op of each name.
  bool has_room_for(const Case& part) const;

  // All parts must have the same `packing_class`.
  void add(const Case& part);

  const Case& whole() const { return whole_; }

  // The part that the target's error points to, if any.
  std::optional<std::size_t> suspect(const Execution& execution) const;

  // Whether both sides returned the tensors of every part, so that `share_of` may be asked.
  bool splits(const Execution& execution) const;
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

// Whether a front end has only to write the case's calls down. That takes a straight line of tensor ops, one
// call, fixed sizes, no gradients, no shape that depends on data, no `out=` that is strided or resized, and
// no change of a layout in place but to reorder the dimensions of a temporary. The case must be defined, or
// illegal in its body.
bool is_plain(const Analysis& analysis);

// Not so if the case raises, or changes an argument's layout. That changes how a compiler numbers the results
// of the whole function, and a mistake there shows in other cases' results. Nor if Python gets to see
// data, or the graph may break, which a compiler may answer by giving up the whole function. Nor if it
// has gradients and arguments that share memory: the bugs of those depend on the function's other arguments.
bool shares_a_compile(const Analysis& analysis);

// Defined cases with the same text here can share a function. A compiler decides some things for a whole
// function: its options, whether its sizes are dynamic, whether its arguments share memory, and whether a
// second call gets a new graph. One case must not decide them for another.
std::string packing_class(const Analysis& analysis);

}  // namespace conform
