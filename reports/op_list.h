#pragma once

#include <string>

namespace conform {

// The op table as Markdown: a table for each family, with each op's forms and dtypes in both dialects.
std::string op_list();

}  // namespace conform
