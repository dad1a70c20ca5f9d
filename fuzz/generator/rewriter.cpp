#include "fuzz/generator/rewriter.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/eager/framework.h"
#include "engine/program/parser.h"
#include "engine/program/printer.h"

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
