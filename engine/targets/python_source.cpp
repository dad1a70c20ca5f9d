#include "engine/targets/python_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/ops/spelling.h"
#include "engine/program/signature.h"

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
    const bool plain = is_plain(name) && !name.starts_with(kCustomOpPrefix);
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

std::string body_text(const Case& program, const PythonSource& source, Dialect dialect) {
  std::string text;
  for (const Statement& statement : program.body)
    text += fmt::format("    {}\n", python_statement(statement, source.names, dialect));
  if (!program.returns.empty()) text += fmt::format("    return {}\n", source.list(program.returns));
  return text.empty() ? "    pass\n" : text;
}

// On fake tensors, the body itself tells what the op returns.
std::string definition_of(const CustomOp& op) {
  const Case& function = op.function;
  const PythonSource source{.names = safe_names(function.names)};
  std::vector<std::string> parameters;
  std::vector<std::string> writes;
  for (const NameId name : function.args) {
    parameters.push_back(source.names[name] + ": torch.Tensor");
    if (std::ranges::count(op.writes, name) > 0) writes.push_back('"' + source.names[name] + '"');
  }
  const std::string name = kCustomOpPrefix + op.name;
  const std::string body = body_text(function, source, Dialect::Torch);
  std::string text = fmt::format(
      "@torch.library.custom_op(\"case::{}\", mutates_args=[{}])\ndef {}({}) -> {}:\n{}\n\n", op.name,
      join(writes), name, join(parameters), function.returns.empty() ? "None" : "torch.Tensor", body);
  if (!function.returns.empty())
    text += fmt::format("@{}.register_fake\ndef _({}):\n{}\n\n", name, source.list(function.args), body);
  return text;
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
  const std::string body = body_text(program, source, dialect);
  for (const auto& entry : custom_ops_of(program)) source.function += definition_of(*entry.second);
  source.function += fmt::format("def f({}):\n{}", source.list(program.args), body);
  return source;
}

}  // namespace conform
