#include <fmt/core.h>

#include "engine/support/messages.h"
#include "reports/op_list.h"

namespace conform {

std::string framework_op_list(const std::vector<FrameworkOp>& ops, Dialect dialect) {
  std::map<std::string, Words> statuses;  // By label. A method and a function of one name count once.
  for (const FrameworkOp& op : ops)
    statuses[op.label()].insert(is_modelled(op, dialect) ? "Modelled"
                                : op.left_out.empty()    ? "Only called"
                                                         : "Left out: " + op.left_out);
  std::map<std::string, std::string> forms;
  for (const FrameworkOp& op : ops) forms[op.label()] = op.form;

  std::map<std::string, std::map<std::string, Words>> sections;
  for (const auto& [label, all] : statuses) {
    const std::string status = all.contains("Modelled") ? "Modelled" : *all.rbegin();
    sections[status][forms[label]].insert(label);
  }
  std::string text = fmt::format("{} of {}. An in-place form and an `out=` form each count as one.\n",
                                 counted(statuses.size(), "tensor op"), to_string(dialect));
  for (auto section = sections.rbegin(); section != sections.rend(); ++section) {
    text += fmt::format("\n## {}\n\n", section->first);
    for (const auto& [form, labels] : section->second)
      text += fmt::format("- {} ({}): {}\n", form, labels.size(), join(labels, " "));
  }
  return text;
}

}  // namespace conform
