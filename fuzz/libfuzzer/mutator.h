#pragma once

#include <cstdint>
#include <span>

#include "fuzz/generator/generator.h"

// Edits of a fuzzer's bytes that cut only where the generator's statements begin. An edit elsewhere
// shifts every later decision, and so keeps nothing of the program's rest. Both give the new size.
namespace conform {

// Redraws, repeats, removes or adds statements in the first `size` bytes of `buffer`.
std::size_t mutate_statements(Generator& generator, Choices& random, std::span<std::uint8_t> buffer,
                              std::size_t size);

// The first program's policy and first statements, followed by the second's last statements.
std::size_t cross_statements(Generator& generator, Choices& random, std::span<const std::uint8_t> first,
                             std::span<const std::uint8_t> second, std::span<std::uint8_t> out);

}  // namespace conform
