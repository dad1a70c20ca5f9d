#pragma once

#include <optional>

#include "fuzz/generator/generator.h"

namespace conform {

// One attempt to give a straight line of ops those constructs. The result is defined, as far as the engine
// can tell: autograd, `cond` and `while_loop` have rules that only the framework knows.
std::optional<Generated> add_constructs(const Generated& plain, const Constructs& constructs,
                                        Choices& choices);

}  // namespace conform
