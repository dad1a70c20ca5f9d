#include "reports/columns.h"

#include <fmt/core.h>

#include <algorithm>

namespace conform {
namespace {

constexpr int kGutter = 3;
constexpr int kNarrowestColumn = 20;

std::vector<std::string_view> wrap_cell(std::string_view text, std::size_t width) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::size_t end = std::min(text.find('\n'), text.size());
    if (end > width) {
      end = text.rfind(' ', width);
      if (end == std::string_view::npos || end == 0) end = width;
      while (end > 1 && (text[end] & 0xC0) == 0x80) --end;  // Whole characters.
    }
    lines.push_back(text.substr(0, end));
    text.remove_prefix(end);
    if (text.starts_with(' ') || text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

}  // namespace

std::string side_by_side(const std::vector<Row>& rows, int width, bool colour) {
  int label_width = 0;
  int left_width = 0;
  for (const Row& row : rows) {
    label_width = std::max(label_width, static_cast<int>(row.label.size()));
    left_width = std::max(left_width, static_cast<int>(row.left.size()));
  }
  const int room = std::max(2 * kNarrowestColumn, width - 2 - label_width - 2 * kGutter);
  left_width = std::min(left_width, room / 2);

  std::string text;
  for (const Row& row : rows) {
    std::vector<std::string_view> left = wrap_cell(row.left, left_width);
    std::vector<std::string_view> right = wrap_cell(row.right, room - left_width);
    const std::size_t height = std::max(left.size(), right.size());
    left.resize(height);
    right.resize(height);
    for (std::size_t i = 0; i < height; ++i) {
      std::string line =
          fmt::format("{} {:<{}}{:<{}}{}", i == 0 && row.marked ? '!' : ' ', i == 0 ? row.label : "",
                      label_width + kGutter, left[i], left_width + kGutter, right[i]);
      line.erase(line.find_last_not_of(' ') + 1);
      text += colour && row.marked ? fmt::format("\x1b[31m{}\x1b[0m\n", line) : line + "\n";
    }
  }
  return text;
}

std::string indented(std::string_view lines, int columns) {
  std::string text;
  for (const char c : lines) {
    if (c != '\n' && (text.empty() || text.back() == '\n')) text.append(columns, ' ');
    text += c;
  }
  return text;
}

}  // namespace conform
