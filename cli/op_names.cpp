#include "cli/op_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <regex>

#include "cli/flags.h"
#include "engine/ops/op.h"
#include "engine/targets/python_target.h"

namespace conform {
namespace {

// Rewrites a name as a case file spells it: torch.nn.functional.silu as F.silu, aten::add.Tensor as add.
std::string as_in_case(std::string name) {
  constexpr std::pair<const char*, const char*> kRules[] = {
      {R"(^(torch\.)?(ops\.)?(aten|prims)(\.|::)(_(?!foreach)|native_)?(\w+)(\.\w+)?$)", "$6"},
      {R"(^(torch|paddle)\.|^pd_op\.|\(\)$)", ""},
      {R"(^(nn\.)?functional\.)", "F."},
      {R"(^(Tensor|nn)?\.)", ""},
      {R"(^(linalg|fft|special)_)", "$1."},
      {R"(^__(\w+)__$)", "$1"},
  };
  for (const auto& [from, to] : kRules) name = std::regex_replace(name, std::regex(from), to);
  return name;
}

// Makes a layer such as LayerNorm equal to its function, and an in-place op to its pure form.
std::string loosely(std::string_view name) {
  return boost::to_lower_copy(boost::erase_all_copy(std::string(name), "_"));
}

std::string_view without_module(std::string_view name) { return name.substr(name.find('.') + 1); }

Words table_ops_named(const std::string& name, Dialect dialect) {
  Words exact;
  Words loose;
  for (const Op& op : op_table()) {
    const Variant& variant = op.in(dialect);
    if (variant.calls == 0) continue;
    if (op.name == name) exact.emplace(op.name);
    if (op.symbol == name || loosely(op.name) == loosely(name) ||
        variant.spelling.substr(0, variant.spelling.find('(')) == name)
      loose.emplace(op.name);
  }
  return exact.empty() ? loose : exact;
}

// A name without a module stands for the op in every module: `softmax` is also F.softmax.
Words framework_ops_named(const std::string& name, const std::vector<FrameworkOp>& ops) {
  Words found;
  std::string left_out;
  for (const FrameworkOp& op : ops) {
    if (loosely(op.name) != loosely(name) && loosely(without_module(op.name)) != loosely(name)) continue;
    op.left_out.empty() ? void(found.insert(op.name)) : void(left_out = op.left_out);
  }
  if (found.empty() && !left_out.empty())
    throw UsageError(fmt::format("--op: {} cannot be generated, because {}", quote(name), left_out));
  return found;
}

[[noreturn]] void refuse_op(const std::string& given, const std::vector<FrameworkOp>& ops,
                            const TargetOptions& target) {
  std::vector<std::string> names;
  for (const Op& op : op_table()) {
    if (op.in(target.dialect).calls != 0) names.emplace_back(op.name);
  }
  for (const FrameworkOp& op : ops)
    names.insert(names.end(), {op.name, std::string(without_module(op.name))});
  const std::string owner =
      ops.empty() ? fmt::format("the {} dialect of builtin", to_string(target.dialect)) : target.name;
  throw UsageError(
      fmt::format("--op: {} has no op {}{}", owner, quote(given), did_you_mean(as_in_case(given), names)));
}

}  // namespace

void resolve_op_names(GeneratorOptions& options, const TargetOptions& target) {
  const FrameworkTarget* framework = framework_of(target);
  std::vector<FrameworkOp> ops;
  for (const std::string& given : std::exchange(options.ops, {})) {
    const std::string name = as_in_case(given);
    Words found = name.empty() ? Words() : table_ops_named(name, target.dialect);
    std::ranges::copy(found, std::back_inserter(options.ops));
    if (found.empty() && framework != nullptr) {
      if (ops.empty()) ops = list_framework_ops(*framework, target);
      found = framework_ops_named(name, ops);
      options.unmodelled_ops.insert(found.begin(), found.end());
    }
    if (found.empty()) refuse_op(given, ops, target);
  }
  // Only a modelled op can be made illegal on purpose.
  if (options.ops.empty() && options.names_ops()) options.illegal_percent = 0;
}

}  // namespace conform
