#include "fuzz/generator/rewriter.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/eager/framework.h"
#include "engine/program/parser.h"
#include "engine/program/printer.h"
#include "fuzz/generator/values.h"

namespace conform {

const Analysis& Rewriter::analyze() {
  std::ranges::sort(program.inputs, {}, [&](const Input& input) { return program.names[input.name]; });
  program = analysis_.emplace(program, dialect, true).program();
  return *analysis_;
}

std::vector<Rewriter::Tensor> Rewriter::results_of(int line) const {
  std::vector<Tensor> found;
  const Analysis& analysis = analysis_.value();
  for (const NameId name : analysis.program().body[line].results) {
    const Array* value = analysis.after(statement_of(line), name);
    if (value != nullptr && !analysis.is_number(name)) found.push_back({name, program.names[name], *value});
  }
  return found;
}

std::vector<Rewriter::Tensor> Rewriter::tensors_before(int line) const {
  std::vector<Tensor> found;
  const Analysis& analysis = analysis_.value();
  for (const NameId name : analysis.program().args) {
    const Layout& layout = analysis.before_call(name).layout;
    if (!analysis.is_number(name)) found.push_back({name, program.names[name], {layout.dtype, layout.shape}});
  }
  for (int earlier = 0; earlier < line; ++earlier)
    std::ranges::move(results_of(earlier), std::back_inserter(found));
  return found;
}

std::optional<Rewriter::Tensor> Rewriter::pick_float(std::vector<Tensor> tensors) {
  std::erase_if(tensors, [](const Tensor& tensor) {
    return !is_float(tensor.value.dtype) || tensor.value.numel() == 0;
  });
  return tensors.empty() ? std::nullopt : std::optional(choices.pick(tensors));
}

int Rewriter::pick_place() {
  std::vector<int> places = {lines()};
  for (const Extent& extent : extents_of(program.body, 0, lines(), 0)) places.push_back(extent.begin);
  return choices.pick(places);
}

Extent Rewriter::wrap(Clause clause, const Extent& within, int around) {
  const std::vector<Extent> parts = extents_of(program.body, within.begin, within.end, within.depth);
  const auto count = static_cast<int>(parts.size());
  const auto holder = std::ranges::find_if(
      parts, [&](const Extent& part) { return part.begin <= around && around < part.end; });
  const int middle = holder == parts.end() ? choices.below(count) : static_cast<int>(holder - parts.begin());
  const int begin = parts[choices.between(0, middle)].begin;
  const int end = parts[choices.between(middle, count - 1)].end;
  clause.id = unused_clause_id(program.body);
  for (int line = begin; line < end; ++line) {
    std::vector<Clause>& clauses = program.body[line].clauses;
    clauses.insert(clauses.begin() + static_cast<std::ptrdiff_t>(within.depth), clause);
  }
  return {.begin = begin, .middle = end, .end = end, .depth = within.depth + 1};
}

std::string Rewriter::add_weight(DType dtype, const Dims& shape) {
  return add_argument(
      {.value = draw_array(choices, {}, dtype, shape), .requires_grad = program.backward && is_float(dtype)});
}

void Rewriter::add_result(const std::string& name) {
  const NameId id = intern(name, program.names);
  if (std::ranges::count(program.returns, id) == 0) program.returns.push_back(id);
}

std::string Rewriter::new_name(char letter) {
  int number = 1;
  while (std::ranges::count(program.names, fmt::format("{}{}", letter, number)) > 0) ++number;
  return program.names.emplace_back(fmt::format("{}{}", letter, number));
}

std::string Rewriter::add_argument(Input input) {
  std::string name = new_name(input.is_number ? 'k' : 'w');
  input.name = intern(name, program.names);
  input.value.reliability = Reliability::Exact;
  program.args.push_back(input.name);
  for (std::vector<NameId>& call : program.warmup) call.push_back(input.name);
  program.inputs.push_back(std::move(input));
  return name;
}

std::vector<std::string> Rewriter::text_of(int begin, int end, int indent) const {
  std::vector<std::string> text =
      print_lines(std::span(program.body).subspan(begin, end - begin), program.names);
  for (std::string& line : text) line.insert(0, indent, ' ');
  return text;
}

void Rewriter::replace(int begin, int end, const std::vector<std::string>& text) {
  custom_ops.merge(custom_ops_of(program));
  std::vector<Statement> added =
      parse_lines("program", text, program, {.format = 2, .custom_ops = custom_ops});
  const int first_id = unused_clause_id(program.body);
  for (Statement& statement : added) {
    if (program.framework) call_as_written(statement, program, dialect);
    statement.line = 0;
    for (Clause& clause : statement.clauses) clause.id += first_id;
  }
  program.body.insert(program.body.erase(program.body.begin() + begin, program.body.begin() + end),
                      added.begin(), added.end());
}

}  // namespace conform
