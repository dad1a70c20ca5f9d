#pragma once

#include <string>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// Lists the pairs of input sizes that are equal in the seed but not in its mutant, as in "q[2] < k[2]". A
// seed often has equal sizes by chance, and a pass that was tested on it may rely on that.
std::vector<std::string> separations(const Case& seed, const Case& mutant);

}  // namespace conform
