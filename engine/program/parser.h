#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/program/case_file.h"
#include "engine/program/names.h"
#include "engine/program/program.h"

namespace conform {

// One statement, bound to its op's record. New names are added to `names`. Throws CaseError with the
// cause alone; the caller adds the place.
Statement parse_statement(std::string_view line, std::vector<std::string>& names);

// Fill in `setup`, or `body` and `returns`. They throw CaseError with the place, and don't verify.
// The second gives the number of the `return` line, or 0.
void parse_setup(const std::vector<std::string>& lines, Case& program);
int parse_body(const std::vector<std::string>& lines, Case& program);

struct CaseParts {
  std::vector<std::string> setup;
  std::vector<std::string> args;  // Empty: all inputs.
  std::vector<std::vector<std::string>> warmup;
};

// A verified case from text, or CaseError. An input is "NAME: DTYPE[SHAPE] = [DATA]", and without data it
// counts from 1 (bools alternate, from true):
//   make_case({"x: float32[2, 3]", "i: int64[2] = [1, 0]"}, {"y = x[i]", "return y"})
Case make_case(const std::vector<std::string>& inputs, const std::vector<std::string>& body,
               const CaseParts& parts = {});

}  // namespace conform
