#include "engine/program/parser.h"

#include <fmt/core.h>

#include "engine/program/binder.h"
#include "engine/program/syntax.h"
#include "engine/support/limits.h"

namespace conform {
namespace {

// `returns` is null where there can be no `return`. Gives the number of its line, or 0.
int parse_lines(std::string_view section, const std::vector<std::string>& lines,
                std::vector<std::string>& names, std::vector<Statement>& statements,
                std::vector<NameId>* returns) {
  if (lines.size() > kMaxLines) {
    throw CaseError(fmt::format("{}: has {} lines; the limit is {}", section, lines.size(), kMaxLines));
  }
  statements.clear();
  int return_line = 0;
  for (int number = 1; number <= std::ssize(lines); ++number) {
    try {
      Line line = read_line(lines[number - 1], names);
      if (line.kind == Line::Kind::Blank) continue;
      if (return_line != 0)
        throw CaseError(fmt::format("nothing may follow 'return' on line {}", return_line));
      if (line.kind == Line::Kind::Statement) {
        statements.push_back(bind_line(line, names));
        statements.back().line = number;
      } else if (returns != nullptr) {
        *returns = std::move(line.names);
        return_line = number;
      } else {
        throw CaseError("'return' belongs in the program");
      }
    } catch (const CaseError& error) {
      throw CaseError(fmt::format("{} line {}: {}", section, number, error.what()));
    }
  }
  return return_line;
}

}  // namespace

Statement parse_statement(std::string_view line, std::vector<std::string>& names) {
  const Line read = read_line(line, names);
  if (read.kind != Line::Kind::Statement) throw CaseError("expected a statement with an op");
  return bind_line(read, names);
}

void parse_setup(const std::vector<std::string>& lines, Case& program) {
  parse_lines("setup", lines, program.names, program.setup, nullptr);
}

int parse_body(const std::vector<std::string>& lines, Case& program) {
  program.returns.clear();
  return parse_lines("program", lines, program.names, program.body, &program.returns);
}

}  // namespace conform
