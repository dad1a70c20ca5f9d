#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/program/syntax.h"

// From a call as it is written to a statement. All throw CaseError with the cause alone.
namespace conform {

// With the first record of the op table that takes it.
Statement bind_to_table(const WrittenCall& line, std::span<const std::string> names);

// With a CalledOp. Whether the framework has that op is for the framework to say.
Statement bind_as_called(const WrittenCall& line, std::span<const std::string> names,
                         const CustomOps& custom_ops);

// With a CalledOp that is Python's own work, if the call is that.
std::optional<Statement> bind_to_python(const WrittenCall& line, std::span<const std::string> names);

}  // namespace conform
