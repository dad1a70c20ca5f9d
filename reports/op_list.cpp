#include "reports/op_list.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "engine/ops/op.h"

namespace conform {
namespace {

std::string dtype_groups(DTypeSet dtypes) {
  if ((kAnyDType - dtypes).empty()) return "all";
  std::vector<std::string_view> words;
  for (const auto& [word, group] : {std::pair{"ints", kInts}, {"floats", kFloats}}) {
    if (!(group - dtypes).empty()) continue;
    words.emplace_back(word);
    dtypes = dtypes - group;
  }
  for (const DType dtype : kDTypes) {
    if (dtypes.has(dtype)) words.push_back(to_string(dtype));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::string variant_cell(const Op& op, const Variant& variant) {
  if (variant.calls == 0) return "";
  std::vector<std::string> words;
  const std::string_view name = variant.spelling.substr(0, variant.spelling.find('('));
  if (!name.empty() && name[0] != '=') words.push_back(fmt::format("as `{}`", name));
  if ((variant.calls & kOperator) != 0)
    words.push_back(fmt::format("`{}`", op.symbol == "|" ? "\\|" : op.symbol));
  if ((variant.calls & (kInPlace | kInPlaceFunction)) != 0)
    words.emplace_back((variant.quirks & kRetypes) != 0 ? "retypes in place" : "in place");
  if ((variant.calls & kOut) != 0) words.emplace_back("`out=`");
  if ((variant.quirks & kCopies) != 0) words.emplace_back("copies");
  words.push_back(dtype_groups(variant.dtypes));
  return fmt::format("{}", fmt::join(words, ", "));
}

std::string call_cell(const Op& op) {
  std::vector<std::string_view> names;
  names.reserve(op.parameters.size());
  for (const Parameter& parameter : op.parameters) names.push_back(parameter.name);
  return fmt::format("`{}({})`", op.name, fmt::join(names, ", "));
}

}  // namespace

std::string op_list() {
  std::string tables;
  Family family = Family::Unmodelled;
  std::set<std::string_view> in_torch;
  std::set<std::string_view> in_paddle;
  std::set<std::string_view> all;
  for (const Op& op : op_table()) {
    if (std::exchange(family, op.family) != op.family) {
      tables += fmt::format("\n### {}\n\n| op | role | PyTorch | Paddle |\n| --- | --- | --- | --- |\n",
                            to_string(family));
    }
    tables +=
        fmt::format("| {} | {} | {} | {} |\n", call_cell(op),
                    op.alias_of.empty() ? std::string(to_string(op.role)) : fmt::format("`{}`", op.alias_of),
                    variant_cell(op, op.torch), variant_cell(op, op.paddle));
    if (!op.alias_of.empty()) continue;
    all.insert(op.name);
    if (op.torch.calls != 0) in_torch.insert(op.name);
    if (op.paddle.calls != 0) in_paddle.insert(op.name);
  }
  return fmt::format(
      "{} ops: {} in PyTorch and {} in Paddle. Forms, overloads and aliases count with their op.\n{}",
      all.size(), in_torch.size(), in_paddle.size(), tables);
}

}  // namespace conform
