#pragma once

#include <string>

#include "engine/eager/framework.h"

namespace conform {

// The op table as Markdown: a table for each family, with each op's forms and dtypes in both dialects.
std::string op_list();

// A framework's ops as Markdown, by form: those that the engine models, unmodelled ones that are tested all
// the same, and those that are left out.
std::string framework_op_list(const std::vector<FrameworkOp>& ops, Dialect dialect);

}  // namespace conform
