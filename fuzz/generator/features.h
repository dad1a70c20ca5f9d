#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "engine/eager/reference.h"
#include "fuzz/generator/usage.h"

namespace conform::selection {

// What features are about. The few coarse ones go by deeds and lies; the many details name ops.
enum class Topic : std::uint8_t {
  Op,             // One op in one form.
  OpDetail,       // With its dtypes, layouts and arguments.
  Operand,        // How what is read lies in memory.
  Chain,          // An op and the one that gave its operand.
  Write,          // A write and the way to it.
  WriteDetail,    //
  Order,          // A read and the writes on either side of it.
  OrderDetail,    //
  Escape,         // What is returned.
  Calls,          // How arguments share memory, in the warm-up and in the call.
  Illegal,        // A broken precondition.
  IllegalDetail,  //
};
inline constexpr int kTopics = 12;

// One thing that a program puts to the test.
struct Feature {
  std::uint64_t hash;
  Topic topic;
  auto operator<=>(const Feature&) const = default;
};

// Replaces `features` with the program's, each once. With `observable`, only those in which a mistake would
// change what the call shows.
void find_features(const Case& program, const Reference& reference, const Usage& usage, bool observable,
                   std::vector<Feature>& features);

}  // namespace conform::selection
