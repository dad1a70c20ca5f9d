#include "reports/python_literal.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/program/printer.h"
#include "engine/targets/python_source.h"

namespace conform {
namespace {

constexpr std::size_t kLineWidth = 80;

std::string real_literal(double value, DType dtype) {
  const std::string text = print_element(Number::of_real(value), dtype);
  return std::isfinite(value) ? text : fmt::format("float(\"{}\")", text);
}

std::string element_literal(Number number, DType dtype) {
  if (is_integral(dtype)) return print_element(number, dtype);
  if (is_float(dtype)) return real_literal(number.real(), dtype);
  // `-0.0+1j` is arithmetic in Python, and loses the sign of the zero.
  return fmt::format("complex({}, {})", real_literal(number.complex().real(), DType::Float32),
                     real_literal(number.complex().imag(), DType::Float32));
}

class ListWriter {
 public:
  ListWriter(const Array& array, int indent) : array_(array), indent_(indent) {}

  std::string write() && {
    append(0);
    return std::move(text_);
  }

 private:
  void append(int dim) {
    if (dim == array_.rank()) {
      text_ += element_literal(array_.data[next_++], array_.dtype);
      return;
    }
    text_ += '[';
    for (std::int64_t i = 0; i < array_.shape[dim]; ++i) {
      if (i > 0) separate();
      append(dim + 1);
    }
    text_ += ']';
  }

  void separate() {
    if (text_.size() - line_start_ < kLineWidth) {
      text_ += ", ";
      return;
    }
    text_ += ",\n" + std::string(indent_, ' ');
    line_start_ = text_.size();
  }

  const Array& array_;
  int indent_;
  std::string text_;
  std::size_t next_ = 0;
  std::size_t line_start_ = 0;
};

}  // namespace

std::string python_list(const Array& array, int indent) { return ListWriter(array, indent).write(); }

std::string python_tensor(const Array& array, Dialect dialect, int indent) {
  const std::string_view dtype = to_string(array.dtype);
  // Nested lists cannot say what comes after a dimension of size 0.
  const bool empty = array.numel() == 0;
  const DataRule* rule = rule_of(array);
  const std::string data = rule != nullptr ? python_array(*rule, array.shape) : python_list(array, indent);
  if (dialect == Dialect::Torch) {
    if (empty) return fmt::format("torch.empty({}, dtype=torch.{})", to_string(array.shape), dtype);
    return fmt::format("torch.tensor({}, dtype=torch.{})", data, dtype);
  }
  return fmt::format("paddle.to_tensor({}, dtype=\"{}\")",
                     empty ? fmt::format("np.zeros({})", to_string(array.shape)) : data, dtype);
}

}  // namespace conform
