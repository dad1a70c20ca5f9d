#pragma once

#include <optional>
#include <string_view>

#include "engine/program/program.h"

// Parsing and constant folding of literals. These functions throw CaseError without a location.
namespace conform {

Arg parse_number(std::string_view digits, bool negative);

// The value of `torch.NAME` for names that `constant_named` doesn't know, such as "long", "complex128",
// "channels_last" and "pi".
std::optional<Arg> framework_constant(std::string_view name);

bool is_number(const Arg& arg);  // Int, Float or Complex.
Arg negated(Arg number);

// Applies a binary operator to two constants, as Python would.
Arg folded(const Arg& left, std::string_view symbol, const Arg& right);

}  // namespace conform
