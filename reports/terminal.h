#pragma once

#include <string>

#include "engine/program/program.h"
#include "oracle/verdict/verdict.h"

namespace conform {

struct TerminalStyle {
  bool colour = false;
  int width = 100;  // Long values are wrapped to fit.
};

// "float32[2, 2] [[1, 2], [3, 4]]". A long array is cut short.
std::string show(const Array& array);

// "diverge: value, mutation", "refused: RULE", "agree".
std::string headline(const Judgement& judgement);

// The case as Python-like text: its inputs, its setup, the function and the calls. Whole lines.
std::string describe(const Case& program);
std::string describe(const Case& program, const Input& input);

// One run's results, or its error. Whole lines.
std::string describe(const Case& program, const Observation& observation);

// The case, then the eager and the compiled run side by side with the differences marked. Whole lines.
std::string describe(const Case& program, const Judgement& judgement, const TerminalStyle& style = {});

}  // namespace conform
