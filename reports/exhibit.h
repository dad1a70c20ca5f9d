#pragma once

#include "oracle/verdict/verdict.h"
#include "oracle/findings/summary.h"

namespace conform {

// Fills in what a summary says of the case and its runs. If the judgement has no runs, there are no results.
void present(FindingSummary& finding, const Case& program, const Judgement& judgement,
             const TargetInfo& target);

// An SVG for each block of memory that the call writes, or that several tensors share: the cells that each
// tensor covers, and those on which each write lands. Empty if there is no such block.
std::string memory_picture(const Case& program, Dialect dialect);

}  // namespace conform
