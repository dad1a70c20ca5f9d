#pragma once

#include <optional>

#include "fuzz/generator/generator.h"

namespace conform {

// Makes one attempt to add the constructs to a straight-line program. The engine finds the result defined,
// but the framework may still reject it: only the framework knows the rules of autograd, `cond` and
// `while_loop`.
std::optional<Generated> add_constructs(const Generated& plain, const Constructs& constructs,
                                        Choices& choices);

}  // namespace conform
