#include "engine/tensor/layout.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "engine/tensor/errors.h"

namespace conform {
namespace {

std::vector<std::int64_t> places_of(const Layout& layout) {
  std::vector<std::int64_t> places;
  for_each_offset(layout.shape, layout.strides, layout.offset,
                  [&](std::int64_t at) { places.push_back(at); });
  return places;
}

std::set<std::int64_t> bytes_of(const Layout& layout) {
  std::set<std::int64_t> bytes;
  const std::int64_t size = byte_size(layout.dtype);
  for (const std::int64_t at : places_of(layout)) {
    for (std::int64_t byte = 0; byte < size; ++byte) bytes.insert(at * size + byte);
  }
  return bytes;
}

Layout random_layout(std::mt19937& random) {
  const auto below = [&](unsigned bound) { return static_cast<std::int64_t>(random() % bound); };
  Layout layout{std::array{DType::Int8, DType::Int16, DType::Float32}[below(3)], {}, {}, 30 + below(6)};
  for (std::int64_t dims = below(4); dims > 0; --dims) {
    layout.shape.push_back(below(4));
    layout.strides.push_back(below(9) - 2);
  }
  return layout;
}

TEST(Layout, VisitsElementsInRowMajorOrder) {
  EXPECT_EQ(places_of({DType::Float32, {2, 3}, {1, 2}, 5}), (std::vector<std::int64_t>{5, 7, 9, 6, 8, 10}));
  EXPECT_EQ(places_of({DType::Float32, {2, 2}, {2, 1}, 1}), (std::vector<std::int64_t>{1, 2, 3, 4}));
  EXPECT_EQ(places_of({DType::Float32, {}, {}, 3}), (std::vector<std::int64_t>{3}));
  EXPECT_TRUE(places_of({DType::Float32, {2, 0}, {5, 1}}).empty());
}

TEST(Layout, OverlapTestsAgreeWithABruteForceCheck) {
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    const Layout a = random_layout(random);
    const Layout b = random_layout(random);
    const std::set<std::int64_t> bytes = bytes_of(a);
    ASSERT_EQ(self_overlaps(a), std::ssize(bytes) < a.numel() * byte_size(a.dtype)) << i;
    ASSERT_EQ(overlaps(a, b),
              std::ranges::any_of(bytes_of(b), [&](std::int64_t byte) { return bytes.contains(byte); }))
        << i;
  }
}

TEST(Layout, AReshapedLayoutKeepsTheElementsInOrder) {
  std::mt19937 random(2);
  int views = 0;
  for (int i = 0; i < 2000; ++i) {
    const Layout layout = random_layout(random);
    const std::int64_t count = layout.numel();
    const std::optional<Layout> view = reshaped(layout, count % 2 == 0 ? Dims{2, 1, count / 2} : Dims{count});
    if (!view) continue;
    ++views;
    ASSERT_EQ(places_of(*view), places_of(layout)) << i;
  }
  EXPECT_GT(views, 1000);
  EXPECT_FALSE(reshaped({DType::Float32, {2, 3}, {1, 2}}, {6}));
}

TEST(Shape, BroadcastsAndHasLimits) {
  EXPECT_EQ(broadcast_shapes({2, 1, 3}, {4, 1}), (Dims{2, 4, 3}));
  EXPECT_THROW(broadcast_shapes({2}, {3}), Illegal);
  EXPECT_THROW(check_shape({-1}), Illegal);
  EXPECT_THROW(check_shape({0, kMaxElements, 2}), TooLarge);
  EXPECT_THROW(Dims::filled(kMaxRank + 1, 1), TooLarge);
}

}  // namespace
}  // namespace conform
