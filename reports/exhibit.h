#pragma once

#include <string>

#include "oracle/verdict/verdict.h"

// The parts of the page that show one case, as HTML.
namespace conform {

// Both runs side by side, with what differs marked. Empty if the judgement has no runs.
std::string results_html(const Case& program, const Judgement& judgement);

// An SVG for each block of memory that the call writes, or that several tensors share: the cells that each
// tensor covers, and those on which each write lands. Empty if there is no such block.
std::string memory_picture(const Case& program, Dialect dialect);

}  // namespace conform
