#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace conform {

struct Row {
  std::string label;
  std::string left;
  std::string right;
  bool marked = false;  // With a '!' and, if there is colour, in red.
};

// Three aligned columns, with cells wrapped at spaces to fit `width`. Whole lines.
std::string side_by_side(const std::vector<Row>& rows, int width, bool colour);

// Each line that is not empty, moved right by `columns`.
std::string indented(std::string_view lines, int columns);

}  // namespace conform
