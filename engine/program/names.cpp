#include "engine/program/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "engine/program/case_file.h"
#include "engine/program/lexer.h"
#include "engine/support/limits.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

constexpr auto kPythonKeywords = std::to_array<std::string_view>(
    {"and",      "as",   "assert", "async",  "await",   "break",    "class", "continue", "def",
     "del",      "elif", "else",   "except", "finally", "for",      "from",  "global",   "if",
     "import",   "in",   "is",     "lambda", "not",     "or",       "pass",  "raise",    "return",
     "nonlocal", "try",  "while",  "with",   "yield",   "__debug__"});

}  // namespace

std::optional<Arg> constant_named(std::string_view word) {
  if (word == "True" || word == "False") return Arg::of_bool(word == "True");
  if (word == "None") return Arg::none();
  if (word == "nan") return Arg::of_float(std::numeric_limits<double>::quiet_NaN());
  if (word == "inf") return Arg::of_float(std::numeric_limits<double>::infinity());
  // complex128 is not reserved, because format 1 allows it as a tensor's name.
  if (const std::optional<DType> dtype = parse_dtype(word); dtype && dtype != DType::Complex128)
    return Arg::of_dtype(*dtype);
  return std::nullopt;
}

bool is_python_keyword(std::string_view word) { return std::ranges::count(kPythonKeywords, word) > 0; }

std::optional<std::string> name_problem(std::string_view name) {
  const char* cause = nullptr;
  if (!is_identifier(name)) {
    cause = "a name is made of ASCII letters, digits and underscores, and doesn't start with a digit";
  } else if (is_python_keyword(name)) {
    cause = "it is a Python keyword";
  } else if (const std::optional<Arg> constant = constant_named(name)) {
    cause = constant->is(Arg::Kind::DType) ? "it is a dtype" : "it is a constant";
  }
  if (cause == nullptr) return std::nullopt;
  return fmt::format("{} cannot name a tensor: {}", quote(name), cause);
}

NameId intern(std::string_view name, std::vector<std::string>& names) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return static_cast<NameId>(found - names.begin());
  if (const std::optional<std::string> problem = name_problem(name)) throw CaseError(*problem);
  if (names.size() >= kMaxNames) throw CaseError(fmt::format("more names than the limit of {}", kMaxNames));
  names.emplace_back(name);
  return static_cast<NameId>(names.size()) - 1;
}

}  // namespace conform
