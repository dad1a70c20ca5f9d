// Shortens the longest dimension if it is long, together with the sizes and positions that derive from it.
// This comes early, because every later candidate is then cheaper.

#include <algorithm>
#include <cstdlib>

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

// Calls visit(std::int64_t&) on each argument that may be a size or a position in a long dimension.
template <class Visit>
void for_each_long_literal(Case& program, const Visit& visit) {
  for (int i = 0; i < statement_count(program); ++i) {
    for_each_literal(statement_at(program, i), [&](Arg& arg, Parameter::Type type) {
      if (Literal{arg, type}.is_position() && arg.integer >= -kMaxElements && arg.integer <= kMaxElements &&
          std::abs(arg.integer) > kLongSize)
        visit(arg.integer);
    });
  }
}

// A number near a multiple of the old length keeps its distance from it, as in `x[:n - 1]` or a reshape to
// `2 * n`. Any other keeps its proportion.
std::int64_t rescaled(std::int64_t number, std::int64_t from, std::int64_t to) {
  constexpr std::int64_t kNear = 4;
  if (number < 0) return -rescaled(-number, from, to);
  const std::int64_t times = (number + kNear) / from;
  const std::int64_t rest = number - times * from;
  return std::max<std::int64_t>(1, rest <= kNear ? times * to + rest : number * to / from);
}

void shorten(Case& program, std::int64_t from, std::int64_t to) {
  for_each_long_literal(program, [&](std::int64_t& number) { number = rescaled(number, from, to); });
  for (Input& input : program.inputs) {
    Dims shape = input.value.shape;
    for (std::int64_t& size : shape) size = size > kLongSize ? rescaled(size, from, to) : size;
    input.value = cropped(input.value, shape);
  }
}

}  // namespace

Edits lengths(const Draft& draft, const Analysis& analysis) {
  // An argument that is a view has the length that matters, and its base is a little longer or twice as long.
  std::int64_t longest = 0;
  for (const NameId name : draft.program.args) {
    for (const std::int64_t size : analysis.before_call(name).layout.shape) longest = std::max(longest, size);
  }
  if (Case copy = draft.program; longest <= kLongSize)
    for_each_long_literal(copy, [&](std::int64_t number) { longest = std::max(longest, number); });
  if (longest <= kLongSize) return {};
  Edits edits;
  for (const std::int64_t to : simpler_sizes(longest))
    edits.emplace_back([longest, to](Draft& next) { shorten(next.program, longest, to); });
  return edits;
}

}  // namespace conform::reducer
