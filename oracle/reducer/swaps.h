#pragma once

#include <string>
#include <vector>

#include "oracle/reducer/pass.h"

namespace conform::reducer {

// Everyday statements of the same role that could stand in a statement's place, the plainest first. With
// `only_plainer`, a statement that is one of them gets just those before it.
std::vector<Statement> plain_swaps(const Statement& statement, const Analysis::Action& action,
                                   std::vector<std::string> names, bool only_plainer);

// The other statements that compute the very same. A bug may need them to stay the same.
std::vector<int> twins_of(const Case& program, const Analysis& analysis, int index);

// Puts a swap in the place of a statement and its twins, with the results that they had.
void swap_in(Draft& draft, const Analysis& analysis, int index, const Statement& swap);

}  // namespace conform::reducer
