#pragma once

#include <optional>
#include <string_view>

#include "engine/program/program.h"

// The numbers and constants of a line. All throw CaseError with the cause alone.
namespace conform {

Arg parse_number(std::string_view digits, bool negative);

// What `torch.NAME` may stand for beside `constant_named`: "long", "complex128", "channels_last", "pi".
std::optional<Arg> framework_constant(std::string_view name);

bool is_number(const Arg& arg);  // Int, Float or Complex.
Arg negated(Arg number);

// Python's arithmetic on two numbers.
Arg folded(const Arg& left, std::string_view symbol, const Arg& right);

}  // namespace conform
