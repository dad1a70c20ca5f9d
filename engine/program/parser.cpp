#include "engine/program/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/program/binder.h"
#include "engine/program/blocks.h"
#include "engine/program/lexer.h"
#include "engine/program/printer.h"
#include "engine/program/signature.h"
#include "engine/program/verifier.h"
#include "engine/support/json_reading.h"
#include "engine/support/limits.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

std::optional<Statement> try_table(const WrittenCall& call, std::span<const std::string> names) {
  if (!call.pick.empty() || call.callee.empty()) return std::nullopt;
  try {
    return bind_to_table(call, names);
  } catch (const CaseError&) {
    return std::nullopt;
  }
}

void mark_numbers(Arg& arg, const std::vector<bool>& numbers) {
  arg.holds_number = arg.is(Arg::Kind::Name) && arg.name() < std::ssize(numbers) && numbers[arg.name()];
  for (Arg& item : arg.items) mark_numbers(item, numbers);
}

Statement bind_call(WrittenCall call, std::span<const std::string> names, const Grammar& grammar) {
  if (grammar.format < 2) return bind_to_table(call, names);
  for (Arg& arg : call.positional) mark_numbers(arg, grammar.numbers);
  for (auto& keyword : call.keywords) mark_numbers(keyword.second, grammar.numbers);
  std::optional<Statement> statement = bind_to_hook(call, names, grammar.custom_ops);
  if (!statement) statement = bind_to_python(call, names);
  if (!statement && grammar.uses_table) statement = try_table(call, names);
  return statement ? std::move(*statement) : bind_as_unmodelled(call, names, grammar.custom_ops);
}

Line read_in(const Grammar& grammar, std::string_view text, std::vector<std::string>& names) {
  const auto gives_tensor = [&](const WrittenCall& call) {
    const std::optional<Statement> statement = try_table(call, names);
    return statement ? !signature_of(*statement->op).gives_tuple : call.callee.starts_with("ops.");
  };
  return read_line(text, names, {grammar.format, gives_tensor});
}

// Turns one section's lines into statements, each with the clauses that its indentation puts it under.
class Section {
 public:
  // `returns` is null for a section that may not contain `return`.
  Section(std::string_view name, Case& program, Grammar grammar, std::vector<NameId>* returns)
      : name_(name), names_(program.names), grammar_(std::move(grammar)), returns_(returns) {
    grammar_.numbers = number_names(program);
  }

  int return_line() const { return return_line_; }

  std::vector<Statement> parse(const std::vector<std::string>& lines) {
    if (lines.size() > kMaxLines)
      throw CaseError(fmt::format("{}: has {} lines; the limit is {}", name_, lines.size(), kMaxLines));
    for (number_ = 1; number_ <= std::ssize(lines); ++number_)
      at_place(fmt::format("{} line {}", name_, number_), [&] { add_line(lines[number_ - 1]); });
    at_place(name_, [&] {
      while (!open_.empty()) close();
    });
    return std::move(statements_);
  }

 private:
  struct Open {
    Clause clause;
    int line = 0;
    int indent = 0;                    // The indentation of the header.
    int inner = -1;                    // The indentation of the body, or -1 before its first line.
    std::vector<Statement> condition;  // For a `while`: the statements to repeat after each iteration.
  };

  void add_line(std::string_view text) {
    Line line = read_in(grammar_, text, names_);
    if (line.calls.empty() && !line.is_return && !line.clause && !line.is_pass) return;
    if (return_line_ != 0)
      throw CaseError(fmt::format("nothing may follow 'return' on line {}", return_line_));
    const int indent = indentation(text);
    leave_blocks(indent, line.continues_block ? &*line.clause : nullptr);
    const std::size_t first = statements_.size();
    for (std::size_t i = 0; i < line.header_calls; ++i) add_call(line.calls[i]);
    if (line.clause && !is_second_arm(*line.clause)) open(std::move(*line.clause), indent, first);
    if (line.clause && (line.header_calls < line.calls.size() || line.is_pass || line.is_return))
      open_.back().inner = std::numeric_limits<int>::max();  // The body is on the header's line.
    for (std::size_t i = line.header_calls; i < line.calls.size(); ++i) add_call(line.calls[i]);
    if (line.is_return) add_return(std::move(line.returns));
  }

  // `continuation` is the line's header if that continues a block, as `else` does.
  void leave_blocks(int indent, const Clause* continuation) {
    const bool is_handler = continuation != nullptr && handles_errors(*continuation);
    const auto is_continued = [&](const Open& block) {
      return continuation != nullptr && block.indent == indent &&
             block.clause.kind == (is_handler ? Clause::Kind::Try : Clause::Kind::If);
    };
    while (!open_.empty() && indent <= open_.back().indent && !is_continued(open_.back())) close();
    if (continuation != nullptr) {
      if (open_.empty() || !is_continued(open_.back()))
        throw CaseError(fmt::format("there is no '{}' at this indentation", is_handler ? "try" : "if"));
      check_filled();
      open_.back().clause = second_arm(open_.back().clause);
      open_.back().line = number_;
      open_.back().inner = -1;
    } else if (!open_.empty()) {
      if (open_.back().inner < 0) open_.back().inner = indent;
      if (open_.back().inner != indent)
        throw CaseError(fmt::format("the indentation does not match the block that starts on line {}",
                                    open_.back().line));
    }
  }

  void open(Clause clause, int indent, std::size_t condition) {
    if (open_.size() == kMaxBlockDepth) {
      const bool has_elif = open_.back().indent == indent ||
                            std::ranges::adjacent_find(open_, {}, &Open::indent) != open_.end();
      throw CaseError(
          has_elif
              ? fmt::format("each 'elif' adds a level of block nesting, and the limit is {}", kMaxBlockDepth)
              : fmt::format("blocks are nested deeper than the limit of {}", kMaxBlockDepth));
    }
    for (Arg& arg : clause.args) mark_numbers(arg, grammar_.numbers);
    if (clause.counter != kNoName) note_type(clause.counter, true);
    // An `elif` is the body of an implicit `else`.
    if (!open_.empty() && open_.back().inner < 0) open_.back().inner = indent;
    clause.id = number_;
    Open& block = open_.emplace_back(Open{std::move(clause), number_, indent});
    if (block.clause.kind == Clause::Kind::While)
      block.condition.assign(statements_.begin() + static_cast<std::ptrdiff_t>(condition), statements_.end());
  }

  void check_filled() const {
    if (open_.back().inner < 0)
      throw CaseError(
          fmt::format("line {} opens a block, and no indented line follows it", open_.back().line));
  }

  void close() {
    check_filled();
    if (open_.back().clause.kind == Clause::Kind::Try)
      throw CaseError(fmt::format("the 'try' on line {} has no 'except'", open_.back().line));
    for (const Statement& statement : open_.back().condition) add(statement);
    const Open& block = open_.back();
    const bool is_empty = statements_.empty() || statements_.back().clauses.size() < open_.size() ||
                          statements_.back().clauses[open_.size() - 1].id != block.clause.id;
    if (is_empty && is_loop(block.clause))
      throw CaseError(fmt::format("the loop on line {} contains no statement", block.line));
    open_.pop_back();
  }

  void note_type(NameId name, bool is_number) {
    grammar_.numbers.resize(names_.size());
    grammar_.numbers[name] = is_number;
  }

  void add_call(const WrittenCall& call) {
    Statement statement = bind_call(call, names_, grammar_);
    statement.line = number_;
    for (const NameId name : statement.results) note_type(name, gives_number(statement));
    add(std::move(statement));
  }

  void add(Statement statement) {
    statement.clauses.clear();
    for (const Open& block : open_) statement.clauses.push_back(block.clause);
    statements_.push_back(std::move(statement));
    check_length(0);
  }

  void check_length(std::size_t more) const {
    if (statements_.size() + more > kMaxLines)
      throw CaseError(fmt::format(
          "with each op on its own line, there would be more lines than the limit of {}", kMaxLines));
  }

  void add_return(std::vector<NameId> names) {
    if (returns_ == nullptr) throw CaseError("'return' belongs in the program");
    for (const Open& block : open_) {
      if (is_context(block.clause) && block.clause.kind != Clause::Kind::Checkpoint) continue;
      throw CaseError(fmt::format("'return' can't be {}; assign the result there, and return it after",
                                  is_context(block.clause) || handles_errors(block.clause)
                                      ? place_in_block(block_name(block.clause))
                                      : "in a branch or a loop"));
    }
    check_length(names.empty() ? 0 : 1);
    *returns_ = std::move(names);
    return_line_ = number_;
  }

  std::string_view name_;
  std::vector<std::string>& names_;
  Grammar grammar_;
  std::vector<NameId>* returns_;
  std::vector<Statement> statements_;
  std::vector<Open> open_;
  int number_ = 0;
  int return_line_ = 0;
};

Case parse_function(const std::vector<std::string>& args, const std::vector<std::string>& lines) {
  Case function;
  for (const std::string& arg : args) {
    if (std::ranges::count(function.names, arg) > 0)
      throw CaseError(fmt::format("args: {} is listed twice", quote(arg)));
    function.args.push_back(at_place("args", [&] { return intern(arg, function.names); }));
  }
  const int return_line = parse_body(lines, function, {.format = 2});
  if (const std::optional<std::string> problem = verify_function(function, return_line))
    throw CaseError(*problem);
  for (const Statement& statement : function.body) {
    if (std::ranges::count(statement.clauses, Clause::Kind::NoGrad, &Clause::kind) <
            std::ssize(statement.clauses) ||
        gives_number(statement) || is_directive(statement))
      throw CaseError(
          fmt::format("program line {}: a custom op may contain only tensor ops", statement.line));
  }
  return function;
}

std::vector<NameId> names_among(const char* key, const std::vector<std::string>& wanted,
                                const std::vector<std::string>& choices, const char* noun) {
  std::vector<NameId> ids;
  for (const std::string& name : wanted) {
    const auto id = static_cast<NameId>(std::ranges::find(choices, name) - choices.begin());
    if (id == std::ssize(choices)) throw CaseError(fmt::format("{}: {}", key, unknown(noun, name, choices)));
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
  }
  return ids;
}

void add_backward(const CustomOpText& text, CustomOp& op) {
  const Case& forward = op.function;
  if (forward.returns.empty() || (!op.writes.empty() && op.writes != forward.returns))
    throw CaseError(
        "program: an op with a backward must return one tensor; if it writes to an argument, it must return "
        "that argument");
  op.saves = names_among("saves", text.saves, forward.names, "name");
  std::vector<std::string> args = {"grad"};
  for (const NameId name : op.saves) args.push_back(forward.names[name]);
  op.backward = at_place("backward", [&] { return parse_function(args, text.backward); });
  if (op.backward->returns.size() > forward.args.size())
    throw CaseError("backward: it returns more gradients than the op has arguments");
}

void check_traced_function(const CustomOp& op) {
  const char* key = op.is_module ? "module" : "transforms";
  if (op.backward || (op.is_module && !op.transforms.empty()))
    throw CaseError("an op has only one of 'backward', 'transforms' and 'module'");
  if (op.function.returns.empty() || !op.writes.empty())
    throw CaseError(fmt::format("{}: such an op returns one tensor, and writes to no argument", key));
  if (op.transforms.size() > kMaxTransforms)
    throw CaseError(fmt::format("transforms: there are more than the limit of {}", kMaxTransforms));
  if (!op.is_module &&
      !std::ranges::all_of(op.function.body, [](const Statement& step) { return step.clauses.empty(); }))
    throw CaseError("program: an op with transforms has no blocks");
}

}  // namespace

Statement parse_statement(std::string_view line, std::vector<std::string>& names, const Grammar& grammar) {
  const Line read = read_in(grammar, line, names);
  if (read.calls.size() != 1 || read.is_return || read.clause)
    throw CaseError("expected a statement with an op");
  return bind_call(read.calls[0], names, grammar);
}

std::vector<Statement> parse_lines(std::string_view section, const std::vector<std::string>& lines,
                                   Case& program, const Grammar& grammar) {
  return Section(section, program, grammar, nullptr).parse(lines);
}

int parse_body(const std::vector<std::string>& lines, Case& program, const Grammar& grammar) {
  program.returns.clear();
  Section section("program", program, grammar, &program.returns);
  program.body = section.parse(lines);
  return section.return_line();
}

std::shared_ptr<const CustomOp> parse_custom_op(const std::string& name, const CustomOpText& text) {
  if (!is_identifier(name) || name.starts_with('_') || is_python_keyword(name))
    throw CaseError(
        "an op's name is made of ASCII letters, digits and underscores, and starts with a letter");
  if (text.args.empty()) throw CaseError("args: a custom op needs at least one argument");
  CustomOp op{name, parse_function(text.args, text.program),
              names_among("writes", text.writes, text.args, "argument")};
  std::ranges::sort(op.writes, {}, [&](NameId written) { return text.args[written]; });
  if (op.function.returns.size() > 1) throw CaseError("program: a custom op returns one tensor, or nothing");
  if (!text.backward.empty()) add_backward(text, op);
  if (!text.saves.empty() && !op.backward)
    throw CaseError("saves: only an op with a 'backward' saves tensors");
  op.transforms = text.transforms;
  op.is_module = text.is_module;
  if (op.is_module || !op.transforms.empty()) check_traced_function(op);
  return std::make_shared<const CustomOp>(std::move(op));
}

Statement call_of_custom_op(const std::shared_ptr<const CustomOp>& op, const std::vector<NameId>& operands,
                            std::vector<NameId> results, std::span<const std::string> names) {
  WrittenCall call{.results = std::move(results), .callee = "ops." + op->name};
  for (const NameId name : operands) call.positional.push_back(Arg::of_name(name));
  return bind_as_unmodelled(call, names, {{op->name, op}});
}

std::shared_ptr<const CustomOp> named_by_definition(CustomOp op) {
  op.name = "op_" + digest(print_custom_op(op));
  return std::make_shared<const CustomOp>(std::move(op));
}

}  // namespace conform
