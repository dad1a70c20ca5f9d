#include "reports/exhibit.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/printer.h"
#include "reports/results.h"
#include "reports/templates.h"

namespace conform {
namespace {

constexpr std::int64_t kGridRows = 12;
constexpr std::int64_t kGridColumns = 12;

constexpr const char* kResultsTemplate =
    R"({{#endings}}<p class="text"><b>{{side}}</b> {{#marked}}<mark>{{text}}</mark>{{/marked}}{{^marked}}{{text}}{{/marked}}</p>
{{/endings}}<table class="results">
<tr><th></th><th>eager</th><th>compiled</th></tr>
{{#rows}}<tr><th{{#differs}} class="differs"{{/differs}}>{{label}}</th>
{{#sides}}<td><div class="text">{{#marked}}<mark>{{text}}</mark>{{/marked}}{{^marked}}{{text}}{{/marked}}</div>
<table class="cells">{{#lines}}<tr>{{#cells}}<td>{{#wrong}}<mark>{{value}}</mark>{{/wrong}}{{^wrong}}{{value}}{{/wrong}}</td>{{/cells}}</tr>{{/lines}}</table>
{{#part}}<div class="note">{{part}}</div>{{/part}}</td>{{/sides}}</tr>
{{/rows}}</table>)";

mustache::object text_side(const std::string& text, bool marked) {
  return {{"text", text}, {"marked", marked}};
}

// One side of the comparison, with the cells that differ from `other` marked, if that is given. For a large
// array it shows the part around the first such cell.
mustache::object array_side(const Array& array, const Array* other) {
  const bool alike = other != nullptr && other->shape == array.shape && other->dtype == array.dtype;
  mustache::object side = text_side(fmt::format("{}{}", to_string(array.dtype), to_string(array.shape)),
                                    other != nullptr && !alike);
  if (array.numel() == 0) return side;
  const auto is_wrong = [&](std::int64_t i) { return alike && distance_at(array, *other, i) > 0; };
  std::int64_t first = 0;
  while (first < array.numel() && !is_wrong(first)) ++first;
  first %= array.numel();

  // A long vector is wrapped.
  const std::int64_t width = array.rank() > 1 ? array.shape.back() : std::min(array.numel(), kGridColumns);
  const std::int64_t height = (array.numel() + width - 1) / width;
  const std::int64_t top = first / width / kGridRows * kGridRows;
  const std::int64_t left = first % width / kGridColumns * kGridColumns;
  const std::int64_t bottom = std::min(height, top + kGridRows);
  const std::int64_t right = std::min(width, left + kGridColumns);
  mustache::list lines;
  for (std::int64_t row = top; row < bottom; ++row) {
    mustache::list cells;
    for (std::int64_t i = row * width + left; i < std::min(row * width + right, array.numel()); ++i) {
      cells.emplace_back(
          mustache::object{{"value", print_element(array.data[i], array.dtype)}, {"wrong", is_wrong(i)}});
    }
    lines.emplace_back(mustache::object{{"cells", cells}});
  }
  side.emplace("lines", lines);
  if (height > kGridRows || width > kGridColumns) {
    side.emplace("part", fmt::format("rows {}:{} and columns {}:{} of {} by {}", top, bottom, left, right,
                                     height, width));
  }
  return side;
}

}  // namespace

std::string results_html(const Case& program, const Judgement& judgement) {
  const Observation& eager = judgement.execution.eager;
  const Observation& compiled = judgement.execution.compiled;
  if (eager.end == Observation::End::NotRun) return {};
  mustache::list rows;
  const auto add = [&](const std::string& label, bool differs, const auto& side_of) {
    const mustache::list sides = {side_of(eager, compiled), side_of(compiled, eager)};
    rows.emplace_back(mustache::object{{"label", label}, {"differs", differs}, {"sides", sides}});
  };

  mustache::list endings;
  for (const auto& [side, run] : {std::pair{"eager", &eager}, {"compiled", &compiled}}) {
    if (eager.returned() && compiled.returned()) break;
    endings.emplace_back(text_side(ending(*run), !run->returned())).set("side", side);
  }
  for (const Observed tensor : reading_order(eager, compiled)) {
    const bool differs = has_wrong_contents(judgement, tensor);
    const bool is_hypothetical = tensor.is_gradient() && eager.has(tensor) && !eager.returned();
    add(tensor_label(program, tensor) +
            (is_hypothetical ? fmt::format(" (in eager mode, {})", kIfCopiesWereSaved) : ""),
        differs, [&](const Observation& run, const Observation& other) {
          if (!run.has(tensor)) return text_side("", false);
          return array_side(run.at(tensor), differs && other.has(tensor) ? &other.at(tensor) : nullptr);
        });
    if (has_wrong_autograd(judgement, tensor)) {
      add("autograd state", true, [&](const Observation& run, const Observation&) {
        return text_side(std::string(to_string(run.autograd_of(tensor))), true);
      });
    }
    if (!judgement.has(Kind::Stride, tensor)) continue;
    add("its strides", true, [&](const Observation& run, const Observation&) {
      return text_side(to_string(run.output_strides.at(tensor.index)), true);
    });
  }
  if (judgement.has(Kind::Alias)) {
    add("shared memory", true,
        [&](const Observation& run, const Observation&) { return text_side(sharing(program, run), true); });
  }
  return render_template(kResultsTemplate, mustache::object{{"endings", endings}, {"rows", rows}});
}

}  // namespace conform
