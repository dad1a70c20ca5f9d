#include <fmt/core.h>

#include <map>
#include <set>

#include "engine/support/messages.h"
#include "reports/op_list.h"

namespace conform {
namespace {

// How an op is tested. If a method and a function share a name, the one that comes first here counts.
enum class OpSupport : std::uint8_t { Modelled, Unmodelled, LeftOut };

struct OpSection {
  OpSupport support = OpSupport::Modelled;
  std::string reason;  // Why the ops are left out.

  auto operator<=>(const OpSection&) const = default;
};

OpSection op_section_of(const FrameworkOp& op, Dialect dialect) {
  if (is_modelled(op, dialect)) return {OpSupport::Modelled};
  return {op.left_out.empty() ? OpSupport::Unmodelled : OpSupport::LeftOut, op.left_out};
}

std::string heading_of(const OpSection& section) {
  if (section.support == OpSupport::LeftOut) return "Left out: " + section.reason;
  return section.support == OpSupport::Modelled ? "Modelled" : "Unmodelled";
}

}  // namespace

std::string framework_op_list(const std::vector<FrameworkOp>& ops, Dialect dialect) {
  std::map<std::string, std::set<OpSection>> statuses;  // By label.
  for (const FrameworkOp& op : ops) statuses[op.label()].insert(op_section_of(op, dialect));
  std::map<std::string, std::string> forms;
  for (const FrameworkOp& op : ops) forms[op.label()] = to_string(op.form);

  std::map<OpSection, std::map<std::string, Words>> sections;
  for (const auto& [label, all] : statuses) sections[*all.begin()][forms[label]].insert(label);
  std::string text = fmt::format("{} of {}. An in-place form and an `out=` form each count as one.\n",
                                 counted(statuses.size(), "tensor op"), to_string(dialect));
  for (const auto& [section, by_form] : sections) {
    text += fmt::format("\n## {}\n\n", heading_of(section));
    for (const auto& [form, labels] : by_form)
      text += fmt::format("- {} ({}): {}\n", form, labels.size(), join(labels, " "));
  }
  return text;
}

}  // namespace conform
