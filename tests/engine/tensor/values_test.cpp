#include <gtest/gtest.h>

#include <cmath>

#include "engine/tensor/errors.h"
#include "engine/tensor/promotion.h"
#include "engine/tensor/storage.h"

namespace conform {
namespace {

using enum DType;
using enum Promotable::Strength;

DType common(Dialect dialect, Promotable a, Promotable b) { return common_dtype(dialect, std::array{a, b}); }

TEST(Promotion, AScalarOrZeroDimOperandMattersOnlyIfItsCategoryIsHigher) {
  EXPECT_EQ(common(Dialect::Torch, {UInt8}, {Int8}), Int16);
  EXPECT_EQ(common(Dialect::Torch, {Float16}, {BFloat16}), Float32);
  EXPECT_EQ(common(Dialect::Torch, {Int8}, {Int64, ZeroDim}), Int8);
  EXPECT_EQ(common(Dialect::Torch, {Int64}, {Float64, ZeroDim}), Float64);
  EXPECT_EQ(common(Dialect::Torch, {Float16}, {Float32, Scalar}), Float16);
  EXPECT_EQ(common(Dialect::Torch, {Bool}, {Int64, Scalar}), Int64);
}

TEST(Promotion, PaddlePromotesTensorsOnlyAmongFloats) {
  EXPECT_EQ(common(Dialect::Paddle, {Float32}, {Float64}), Float64);
  EXPECT_THROW(common(Dialect::Paddle, {Float32}, {Int64}), Illegal);
}

TEST(Cast, WrapsIntegersAndRefusesFloatsOutOfRange) {
  EXPECT_EQ(convert(Number::of_integer(-1), Int64, UInt8).integer(), 255);
  EXPECT_EQ(convert(Number::of_real(-2.75), Float32, Int8).integer(), -2);
  EXPECT_EQ(convert(Number::of_real(257), Float32, BFloat16).real(), 256);
  EXPECT_THROW(convert(Number::of_real(128), Float32, Int8), Undefined);
  EXPECT_THROW(convert(Number::of_real(std::nan("")), Float32, Int64), Undefined);
}

TEST(Storage, OneDtypeReadsTheBytesOfAnother) {
  Storage storage(4);
  EXPECT_EQ(storage.load(contiguous_layout(Int32, {})).reliability, Reliability::Uninitialized);
  storage.store(contiguous_layout(Float32, {}), {Float32, {}, {Number::of_real(1)}});
  const Array halves = storage.load(contiguous_layout(Int16, {2}));
  EXPECT_EQ(halves.reliability, Reliability::Exact);
  EXPECT_EQ(halves.data[0].integer(), 0);
  EXPECT_EQ(halves.data[1].integer(), 0x3f80);
  EXPECT_THROW(storage.load(contiguous_layout(Bool, {4})), Undefined);
}

TEST(Storage, ABitCastOfARoundedValueIsUnreliable) {
  Storage storage(4);
  storage.store(contiguous_layout(Float32, {}), {Float32, {}, {Number::of_real(0.1)}, Reliability::Rounded});
  EXPECT_EQ(storage.load(contiguous_layout(Float32, {})).reliability, Reliability::Rounded);
  EXPECT_EQ(storage.load(contiguous_layout(Int32, {})).reliability, Reliability::Unreliable);
}

}  // namespace
}  // namespace conform
