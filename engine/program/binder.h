#pragma once

#include <span>
#include <string>

#include "engine/program/syntax.h"

// From a call as it is written to a statement. Both throw CaseError with the cause alone.
namespace conform {

// With the first record of the op table that takes it.
Statement bind_to_table(const WrittenCall& line, std::span<const std::string> names);

// With a CalledOp. Whether the framework has that op is for the framework to say.
Statement bind_as_called(const WrittenCall& line, std::span<const std::string> names,
                         const CustomOps& custom_ops);

}  // namespace conform
