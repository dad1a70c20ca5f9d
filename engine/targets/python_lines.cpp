#include "engine/targets/python_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/ops/spelling.h"
#include "engine/program/blocks.h"
#include "engine/program/printer.h"
#include "engine/support/messages.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

class LineWriter {
 public:
  LineWriter(std::span<const Statement> statements, const std::vector<NameId>& given,
             const std::vector<NameId>& needed, std::span<const std::string> names, Platform platform)
      : statements_(statements), given_(given), needed_(needed), names_(names), platform_(platform) {}

  PythonLines run() && {
    write(0, static_cast<int>(statements_.size()), 0);
    return std::move(lines_);
  }

 private:
  void add(const Extent& part, const std::string& text) {
    lines_.texts.push_back(std::string(4 * part.depth, ' ') + text);
    lines_.statements.push_back(part.begin);
  }

  void write(int begin, int end, std::size_t depth) {
    for (const Extent& part : extents_of(statements_, begin, end, depth)) {
      if (part.clause == nullptr) {
        add(part, python_statement(statements_[part.begin], names_, dialect_));
      } else if (part.clause->is_op) {
        write_as_op(part);
      } else if (part.clause->kind == Clause::Kind::Checkpoint) {
        write_checkpoint(part);
      } else {
        write_block(part);
      }
    }
  }

  std::string header(const Clause& clause) const {
    if (clause.kind == Clause::Kind::NoGrad) return fmt::format("with {}.no_grad():", to_string(dialect_));
    if (clause.kind != Clause::Kind::Autocast) return print_clause(clause, names_);
    return python_autocast(clause.args.empty() ? std::nullopt : std::optional(clause.args[0].dtype()),
                           platform_);
  }

  void write_block(const Extent& block) {
    add(block, header(first_arm(*block.clause)));
    if (block.begin == block.middle) add(block, "    pass");
    write(block.begin, block.middle, block.depth + 1);
    if (block.middle == block.end && !handles_errors(*block.clause)) return;
    add(block, header(second_arm(*block.clause)));
    if (block.middle == block.end) add(block, "    pass");
    write(block.middle, block.end, block.depth + 1);
  }

  bool has_value_before(const Extent& block, NameId name) const {
    Assignments assigned(names_.size());
    for (const NameId given : given_) assigned.add(given);
    for (const Statement& statement : statements_.first(block.begin)) {
      for (const NameId result : statement.results) assigned.add(result, statement.clauses);
    }
    return assigned.has(name, std::span(statements_[block.begin].clauses).first(block.depth));
  }

  bool is_used_after(const Extent& block, NameId name) const {
    return std::ranges::count(needed_, name) > 0 ||
           std::ranges::any_of(statements_.subspan(block.end), [&](const Statement& statement) {
             return std::ranges::count(uses_of(statement), name) > 0;
           });
  }

  static std::string tuple_of(const std::vector<std::string>& items) {
    return fmt::format("({}{})", join(items), items.size() == 1 ? "," : "");
  }

  std::set<NameId> assigned_in(const Extent& block) const {
    std::set<NameId> assigned;
    for (const Statement& statement : statements_.subspan(block.begin, block.end - block.begin)) {
      assigned.insert(statement.results.begin(), statement.results.end());
      if (is_augmented(statement)) assigned.insert(statement.args[0].name());
    }
    return assigned;
  }

  // The region's function gets all that it uses as arguments. Eager mode doesn't notice if a captured tensor
  // changes before backward, and would then recompute the region from other values.
  void write_checkpoint(const Extent& block) {
    const std::set<NameId> assigned = assigned_in(block);
    std::set<NameId> used;
    for (const Statement& statement : statements_.subspan(block.begin, block.end - block.begin))
      std::ranges::copy(uses_of(statement), std::inserter(used, used.end()));
    std::vector<std::string> operands;
    std::vector<std::string> results;
    const std::span outer = std::span(statements_[block.begin].clauses).first(block.depth);
    for (const NameId name : used) {
      if (has_value_before(block, name) || std::ranges::count(outer, name, &Clause::counter) > 0)
        operands.push_back(names_[name]);
    }
    const bool is_repeated = std::ranges::any_of(statements_[block.begin].clauses, is_loop);
    for (const NameId name : assigned) {
      if (is_repeated || is_used_after(block, name)) results.push_back(names_[name]);
    }
    const std::string function = fmt::format("{}{}_region", kBlockPrefix, block.clause->id);
    add(block, fmt::format("def {}({}):", function, join(operands)));
    write(block.begin, block.end, block.depth + 1);
    add(block, "    return " + tuple_of(results));
    operands.insert(operands.begin(), function);
    const std::string call = fmt::format("checkpoint({}, use_reentrant=False)", join(operands));
    add(block, results.empty() ? call : tuple_of(results) + " = " + call);
  }

  // Writes the block as a call of `cond` or `while_loop`. The op takes the existing names that the block
  // reassigns, and returns the names that outlive the block. The block's functions capture all other names.
  void write_as_op(const Extent& block) {
    const Clause& clause = *block.clause;
    std::set<NameId> assigned = assigned_in(block);
    if (is_loop(clause)) assigned.insert(clause.args[0].name());
    std::vector<std::string> operands;
    std::vector<std::string> results;
    for (const NameId name : assigned) {
      const bool is_old = has_value_before(block, name);
      if (is_old) operands.push_back(names_[name]);
      if (is_old || (!is_loop(clause) && is_used_after(block, name))) results.push_back(names_[name]);
    }
    const auto define = [&](const char* job, int begin, int end, const std::string& result) {
      std::string name = fmt::format("{}{}_{}", kBlockPrefix, clause.id, job);
      add(block, fmt::format("def {}({}):", name, join(operands)));
      write(begin, end, block.depth + 1);
      add(block, "    return " + result);
      return name;
    };
    const bool torch = dialect_ == Dialect::Torch;
    const std::string condition = print_arg(clause.args[0], names_);
    std::string call;
    if (is_loop(clause)) {
      const std::string test = define("test", 0, 0, condition + (torch ? ".clone()" : ""));
      const std::string body = define("turn", block.begin, block.end, tuple_of(results));
      // In eager mode, Paddle's while_loop writes each iteration's results into its operands.
      for (std::string& operand : operands) operand += torch ? "" : ".clone()";
      call = fmt::format("{}.while_loop({}, {}, {})", torch ? "torch" : "paddle.static.nn", test, body,
                         tuple_of(operands));
    } else {
      const std::string yes = define("true", block.begin, block.middle, tuple_of(results));
      const std::string no = define("false", block.middle, block.end, tuple_of(results));
      call = torch ? fmt::format("torch.cond({}, {}, {}, {})", condition, yes, no, tuple_of(operands))
                   : fmt::format("paddle.static.nn.cond({0}, lambda: {1}({3}), lambda: {2}({3}))", condition,
                                 yes, no, join(operands));
    }
    add(block, results.empty() ? call : tuple_of(results) + " = " + call);
  }

  std::span<const Statement> statements_;
  const std::vector<NameId>& given_;
  const std::vector<NameId>& needed_;
  std::span<const std::string> names_;
  Platform platform_;
  Dialect dialect_ = platform_.dialect;
  PythonLines lines_;
};

}  // namespace

PythonLines python_lines(std::span<const Statement> statements, const std::vector<NameId>& given,
                         const std::vector<NameId>& needed, std::span<const std::string> names,
                         Platform platform) {
  return LineWriter(statements, given, needed, names, platform).run();
}

std::string python_autocast(std::optional<DType> dtype, Platform platform) {
  if (platform.dialect != Dialect::Torch) throw Unsupported("paddle has no autocast on a CPU");
  return fmt::format(R"(with torch.autocast("{}", {}):)",
                     platform.device.substr(0, platform.device.find(':')),
                     dtype ? fmt::format("dtype=torch.{}", to_string(*dtype)) : "enabled=False");
}

}  // namespace conform
