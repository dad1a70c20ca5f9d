#include <algorithm>
#include <stdexcept>

#include "engine/ops/families/families.h"
#include "engine/ops/op.h"
#include "engine/ops/text.h"

namespace conform {
namespace {

Arg parse_default(std::string_view text) {
  if (text == "None") return Arg::none();
  if (text == "True" || text == "False") return Arg::of_bool(text == "True");
  if (text.find('.') != std::string_view::npos) return Arg::of_float(std::stod(std::string(text)));
  return Arg::of_int(std::stoll(std::string(text)));
}

std::vector<Parameter> parse_signature(std::string_view signature) {
  constexpr std::array<std::string_view, 12> kTypes = {"Tensor", "Tensors", "Operand",   "Scalar",
                                                       "Int",    "Dim",     "Ints",      "Dims",
                                                       "Bool",   "DType",   "Subscript", "Data"};
  std::vector<Parameter> parameters;
  bool keyword_only = false;
  for (std::string_view text : split(signature, ", ")) {
    if (text == "*") {
      keyword_only = true;
      continue;
    }
    const std::vector<std::string_view> words = split(text, " ");
    const auto* type = std::ranges::find(kTypes, words.front());
    if (words.size() != 2 || type == kTypes.end())
      throw std::logic_error("bad signature: " + std::string(signature));
    const std::vector<std::string_view> sides = split(words[1], "=");
    parameters.push_back({static_cast<Parameter::Type>(type - kTypes.begin()), sides[0],
                          sides.size() > 1 ? parse_default(sides[1]) : Arg(), keyword_only});
  }
  return parameters;
}

std::vector<Op> build_table() {
  const std::vector<std::pair<Family, std::vector<Op>>> families = {
      {Family::Arithmetic, arithmetic_ops()},
      {Family::Functions, joined({function_ops(), special_ops()})},
      {Family::Logic, logic_ops()},
      {Family::Foreach, foreach_ops()},
      {Family::Views, view_ops()},
      {Family::Reshapes, reshape_ops()},
      {Family::Copies, copy_ops()},
      {Family::Subscripts, subscript_ops()},
      {Family::Indexing, indexing_ops()},
      {Family::Regions, region_ops()},
      {Family::Factories, factory_ops()},
      {Family::Joins, join_ops()},
      {Family::Reductions, reduction_ops()},
      {Family::Sorting, sorting_ops()},
      {Family::LinearAlgebra, linalg_ops()},
  };
  std::vector<Op> table;
  for (const auto& [family, ops] : families) {
    for (Op op : ops) {
      op.family = family;
      op.parameters = parse_signature(op.signature);
      table.push_back(std::move(op));
    }
  }
  for (Op& alias : alias_ops(table)) {
    alias.family = Family::Aliases;
    table.push_back(std::move(alias));
  }
  return table;
}

}  // namespace

std::span<const Op> op_table() {
  static const std::vector<Op> table = build_table();
  return table;
}

std::vector<const Op*> all_ops() {
  std::vector<const Op*> ops;
  for (const Op& op : op_table()) ops.push_back(&op);
  return ops;
}

std::vector<const Op*> find_ops(std::string_view name) {
  std::vector<const Op*> found;
  for (const Op& op : op_table()) {
    if (op.name == name) found.push_back(&op);
  }
  return found;
}

}  // namespace conform
