#include "engine/targets/python_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/ops/spelling.h"

namespace conform {
namespace {

// Python's keywords, then every name that is used in a scope in which a case's tensors are bound.
constexpr std::string_view kReserved =
    " False None True and as assert async await break class continue def del elif else except finally for"
    " from global if import in is lambda nonlocal not or pass raise return try while with yield"
    " torch paddle np float complex self super f fn result sharing write_shows zip ";

// A leading underscore is left to Python and to the names that Paddle's AST transformer makes up.
bool is_plain(std::string_view name) {
  const auto letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  return !name.empty() && letter(name[0]) && std::all_of(name.begin(), name.end(), [&](char c) {
    return letter(c) || (c >= '0' && c <= '9') || c == '_';
  });
}

std::vector<std::string> safe_names(std::vector<std::string> names) {
  for (std::string& name : names) {
    const bool plain = is_plain(name);
    if (plain && kReserved.find(" " + name + " ") == std::string_view::npos) continue;
    const std::string stem = plain ? name : "t";
    std::string other;
    int number = 0;
    do {
      other = fmt::format("{}_{}", stem, ++number);
    } while (std::find(names.begin(), names.end(), other) != names.end());
    name = other;
  }
  return names;
}

}  // namespace

std::string PythonSource::list(std::span<const NameId> ids) const {
  std::string text;
  for (NameId id : ids) text += (text.empty() ? "" : ", ") + names[id];
  return text;
}

PythonSource python_source(const Case& program, Dialect dialect) {
  PythonSource source{.names = safe_names(program.names)};
  for (const Statement& statement : program.setup) {
    source.setup.push_back(python_statement(statement, source.names, dialect));
  }
  source.function = fmt::format("def f({}):\n", source.list(program.args));
  for (const Statement& statement : program.body) {
    source.function += fmt::format("    {}\n", python_statement(statement, source.names, dialect));
  }
  if (!program.returns.empty()) {
    source.function += fmt::format("    return {}\n", source.list(program.returns));
  } else if (program.body.empty()) {
    source.function += "    pass\n";
  }
  return source;
}

}  // namespace conform
