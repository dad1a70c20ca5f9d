#include "fuzz/libfuzzer/mutator.h"

#include <algorithm>
#include <vector>

namespace conform {
namespace {

using Bytes = std::span<const std::uint8_t>;

// Where statements begin, in order; at least one place.
std::vector<std::size_t> cuts_of(Generator& generator, Bytes bytes) {
  std::vector<std::size_t> cuts;
  Choices choices(bytes, &cuts);
  generator.generate(choices);
  for (std::size_t& cut : cuts) cut = bytes.size() - cut;
  return cuts;
}

std::size_t any_of(const std::vector<std::size_t>& cuts, Choices& random) {
  return cuts[random.below(static_cast<int>(cuts.size()))];
}

// Joins the pieces in `out`, which they may lie in, and fills the rest of it with new decisions.
std::size_t assemble(std::initializer_list<Bytes> pieces, Choices& random, std::span<std::uint8_t> out) {
  std::vector<std::uint8_t> joined;
  for (const Bytes piece : pieces) joined.insert(joined.end(), piece.begin(), piece.end());
  while (joined.size() < out.size()) joined.push_back(static_cast<std::uint8_t>(random.below(256)));
  std::copy_n(joined.begin(), out.size(), out.begin());
  return out.size();
}

}  // namespace

std::size_t mutate_statements(Generator& generator, Choices& random, std::span<std::uint8_t> buffer,
                              std::size_t size) {
  const Bytes bytes = buffer.first(size);
  const int kind = random.below(4);
  if (kind == 0) return assemble({}, random, buffer);
  const std::vector<std::size_t> cuts = cuts_of(generator, bytes);
  const std::size_t stop = any_of(cuts, random);
  if (kind == 1) return assemble({bytes.first(stop)}, random, buffer);
  // Going on from an earlier cut repeats statements, and from a later one removes some.
  return assemble({bytes.first(stop), bytes.subspan(any_of(cuts, random))}, random, buffer);
}

std::size_t cross_statements(Generator& generator, Choices& random, Bytes first, Bytes second,
                             std::span<std::uint8_t> out) {
  const std::size_t stop = any_of(cuts_of(generator, first), random);
  const std::size_t resume = any_of(cuts_of(generator, second), random);
  return assemble({first.first(stop), second.subspan(resume)}, random, out);
}

}  // namespace conform
