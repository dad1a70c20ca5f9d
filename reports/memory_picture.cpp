#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/program/printer.h"
#include "reports/exhibit.h"
#include "reports/templates.h"

namespace conform {
namespace {

constexpr std::int64_t kMostCells = 32;
constexpr std::size_t kMostBands = 16;
constexpr std::size_t kMostBlocks = 4;
constexpr std::size_t kLongestLabel = 36;
constexpr std::int64_t kCellPixels = 22;
constexpr std::int64_t kLetterPixels = 8;

constexpr const char* kMemoryTemplate = R"svg({{#blocks}}<figure class="memory">
<figcaption>{{caption}}</figcaption>
<svg role="img" aria-label="{{caption}}" width="{{width}}" height="{{height}}">
{{#bands}}<g class="{{class}}" transform="translate({{left}} {{y}})"><text class="label" x="-8" y="15">{{label}}</text>
{{#cells}}<rect x="{{x}}" width="20" height="20" rx="3"{{#covered}} class="on"{{/covered}}/>{{#number}}<text x="{{middle}}" y="14">{{number}}</text>{{/number}}{{/cells}}</g>
{{/bands}}</svg>
</figure>
{{/blocks}})svg";

// A tensor or a write, as a row of the picture.
struct Band {
  std::string label;
  Access access;
  bool is_write = false;
};

// By block of memory, in the order of the program.
std::map<int, std::vector<Band>> bands_of(const Case& program, const Trace& trace) {
  std::map<int, std::vector<Band>> blocks;
  const auto add_tensor = [&](const Access& access) {
    std::vector<Band>& bands = blocks[access.info.memory];
    const auto is_same = [&](const Band& band) {
      return !band.is_write && band.access.name == access.name &&
             band.access.info.layout == access.info.layout;
    };
    if (access.name == kNoName || access.info.layout.numel() == 0 || std::ranges::any_of(bands, is_same))
      return;
    bands.push_back(
        {excerpt(program.names[access.name], 16) + " " + to_string(access.info.layout.shape), access});
  };
  for (const Step& step : trace.steps) {
    if (step.phase == Step::Phase::Warmup) continue;
    std::ranges::for_each(step.reads, add_tensor);
    std::ranges::for_each(step.rebound, add_tensor);
    if (step.phase != Step::Phase::Call) continue;
    for (const Access& write : step.writes) {
      const std::string line = print_statement(program.body[step.statement], program.names);
      blocks[write.info.memory].push_back({excerpt(line, kLongestLabel), write, true});
    }
  }
  for (const auto& [tensor, access] : trace.observed) add_tensor(access);
  return blocks;
}

// For each cell of `cell_bytes` bytes, the index of the band's first element that lies in it, or -1.
std::vector<std::int64_t> cover(const Band& band, std::int64_t cell_bytes, std::int64_t cells) {
  const Layout& layout = band.access.info.layout;
  const std::int64_t size = byte_size(layout.dtype);
  std::vector<std::int64_t> first(cells, -1);
  std::int64_t next = 0;
  for_each_offset(layout.shape, layout.strides, layout.offset, [&](std::int64_t at) {
    const std::int64_t element = next++;
    if (!band.access.touched.empty() && band.access.touched[element] == 0) return;
    const std::int64_t last = std::min((at * size + size - 1) / cell_bytes, cells - 1);
    for (std::int64_t cell = at * size / cell_bytes; cell <= last; ++cell) {
      if (first[cell] < 0) first[cell] = element;
    }
  });
  return first;
}

mustache::object block_data(const std::vector<Band>& bands) {
  std::int64_t bytes = 1;
  std::int64_t element_bytes = 8;
  std::size_t letters = 0;
  for (const Band& band : bands) {
    bytes = std::max(bytes, band.access.info.memory_bytes);
    element_bytes = std::min(element_bytes, byte_size(band.access.info.layout.dtype));
    letters = std::max(letters, band.label.size());
  }
  const std::int64_t per_cell = (bytes + element_bytes * kMostCells - 1) / (element_bytes * kMostCells);
  const std::int64_t cell_bytes = per_cell * element_bytes;
  const std::int64_t cells = (bytes + cell_bytes - 1) / cell_bytes;
  const std::int64_t left = kLetterPixels * static_cast<std::int64_t>(letters + 1);

  mustache::list rows;
  for (const Band& band : bands) {
    if (rows.size() == kMostBands) break;
    mustache::list marks;
    for (const std::int64_t element : cover(band, cell_bytes, cells)) {
      const std::int64_t x = kCellPixels * std::ssize(marks);
      const bool numbered = element >= 0 && element < 100 && per_cell == 1 && !band.is_write;
      marks.emplace_back(mustache::object{{"x", std::to_string(x)},
                                          {"middle", std::to_string(x + kCellPixels / 2 - 1)},
                                          {"covered", element >= 0},
                                          {"number", if_any(numbered ? std::to_string(element) : "")}});
    }
    rows.emplace_back(mustache::object{{"class", band.is_write ? "write" : "tensor"},
                                       {"y", std::to_string(kCellPixels * std::ssize(rows))},
                                       {"label", band.label},
                                       {"cells", marks}});
  }
  const std::string caption =
      fmt::format("{} of {}. Each cell is {}.{}",
                  bands[0].access.info.intermediate ? "Temporary storage" : "The caller's storage",
                  counted(bytes, "byte"), counted(cell_bytes, "byte"),
                  bands.size() > kMostBands ? " Only the first rows are shown." : "");
  return {{"caption", caption},
          {"left", std::to_string(left)},
          {"width", std::to_string(left + kCellPixels * cells)},
          {"height", std::to_string(kCellPixels * std::ssize(rows))},
          {"bands", rows}};
}

}  // namespace

std::string memory_picture(const Case& program, Dialect dialect) {
  mustache::list blocks;
  const auto all = bands_of(program, evaluate(program, dialect, {.trace = true}).trace);
  for (const bool written : {true, false}) {
    for (const auto& [memory, bands] : all) {
      if (bands.size() > 1 && std::ranges::any_of(bands, &Band::is_write) == written &&
          blocks.size() < kMostBlocks)
        blocks.emplace_back(block_data(bands));
    }
  }
  return render_template(kMemoryTemplate, mustache::object{{"blocks", blocks}});
}

}  // namespace conform
