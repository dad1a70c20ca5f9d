#pragma once

#include <string>
#include <vector>

#include "oracle/reducer/pass.h"

namespace conform::reducer {

// Common statements of the same role that could replace `statement`, the simplest first. With `only_simpler`,
// if the statement is itself one of them, only those before it are returned.
std::vector<Statement> simple_swaps(const Statement& statement, const Analysis::Action& action,
                                    std::vector<std::string> names, bool only_simpler);

// The other pure statements with the same op and arguments. A bug may need them to stay identical.
std::vector<int> duplicates_of(const Case& program, const Analysis& analysis, int index);

// Replaces a statement and its duplicates with `swap`, keeping the names of their results.
void swap_in(Draft& draft, const Analysis& analysis, int index, const Statement& swap);

}  // namespace conform::reducer
