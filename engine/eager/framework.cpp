#include "engine/eager/framework.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/eager/analysis.h"
#include "engine/eager/reference.h"
#include "engine/program/parser.h"
#include "engine/program/printer.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

constexpr std::size_t kMostRememberedBytes = std::size_t{64} << 20;

// Operators and subscripts can only reach a tensor's own methods, so they need no check.
bool names_its_op(const Statement& statement) {
  return statement.spelling != Spelling::Operator && statement.spelling != Spelling::Subscript;
}

FrameworkOp::Kind parse_op_form(const std::string& text) {
  using Kind = FrameworkOp::Kind;
  for (const Kind form : {Kind::View, Kind::InPlace, Kind::Out}) {
    if (to_string(form) == text) return form;
  }
  return Kind::Pure;
}

}  // namespace

std::string_view to_string(FrameworkOp::Kind form) {
  switch (form) {
    case FrameworkOp::Kind::View:
      return "view";
    case FrameworkOp::Kind::InPlace:
      return "in-place";
    case FrameworkOp::Kind::Out:
      return "out";
    case FrameworkOp::Kind::Pure:
      break;
  }
  return "pure";
}

bool is_modelled(const FrameworkOp& op, Dialect dialect) {
  const auto has_form = [&](std::string_view name, Form form) {
    return std::ranges::any_of(find_ops(name), [&](const Op* record) {
      // A record with its own spelling may stand for another op of the framework.
      const std::string_view spelling = record->in(dialect).spelling;
      return (record->in(dialect).calls & call_of(form, op.spelling)) != 0 &&
             (spelling.empty() || spelling.starts_with('('));
    });
  };
  return has_form(op.name, op.form == FrameworkOp::Kind::Out ? Form::Out : Form::Plain) ||
         (op.name.ends_with('_') &&
          has_form(std::string_view(op.name).substr(0, op.name.size() - 1), Form::InPlace));
}

std::string Framework::answer(const std::string& question) {
  if (const auto found = answers_.find(question); found != answers_.end()) return found->second;
  if (!ask_) throw Unsupported("the engine has no model of it");
  std::string text = ask_(question);
  if ((remembered_bytes_ += question.size() + text.size()) > kMostRememberedBytes) {
    answers_.clear();
    remembered_bytes_ = 0;
  }
  return answers_[question] = std::move(text);
}

const std::vector<FrameworkOp>& Framework::ops() {
  if (!ops_.empty() || !ask_) return ops_;
  const Json listed = Json::parse(ask_(R"({"question": "ops"})"));
  if (!listed.contains("ops"))
    throw std::runtime_error("the framework's ops cannot be listed: " + listed.value("error", ""));
  for (const Json& op : listed["ops"]) {
    const Spelling spelling = op["spelling"] == "method"     ? Spelling::Method
                              : op["spelling"] == "function" ? Spelling::Function
                                                             : Spelling::Attribute;
    ops_.push_back({op["name"], spelling, parse_op_form(op["form"].get<std::string>()), op["left_out"],
                    op["sized_by_data"]});
    allowed_.emplace(ops_.back().name, spelling);
  }
  return ops_;
}

bool Framework::has(const std::string& name, Spelling spelling) {
  ops();
  return allowed_.contains({name, spelling});
}

std::optional<std::string> Framework::refusal(const Case& program) {
  for (const auto& [name, op] : custom_ops_of(program)) {
    std::optional<std::string> why = refusal(op->function);
    if (!why && op->backward) why = refusal(*op->backward);
    if (why) return fmt::format("custom_ops: {}: {}", name, *why);
  }
  for (int i = 0; i < statement_count(program); ++i) {
    const Statement& statement = statement_at(program, i);
    const UnmodelledOp* unmodelled = unmodelled_op(statement);
    if (unmodelled == nullptr || unmodelled->is_python_op || !names_its_op(statement)) continue;
    if (!unmodelled->custom && !has(unmodelled->name, statement.spelling)) {
      std::vector<std::string> names;
      for (const FrameworkOp& op : ops()) {
        if (op.spelling == statement.spelling) names.push_back(op.name);
      }
      return fmt::format("{} line {}: {} is no tensor op of the framework{}",
                         section_of(phase_of(program, i)), statement.line, quote(unmodelled->name),
                         did_you_mean(unmodelled->name, names));
    }
  }
  return std::nullopt;
}

void call_as_written(Statement& statement, Case& program, Dialect dialect) {
  if ((statement.op->in(dialect).calls & call_of(statement.form, statement.spelling)) != 0) return;
  Statement called = parse_statement(print_statement(statement, program.names), program.names,
                                     {.format = 2, .uses_table = false, .numbers = number_names(program)});
  called.line = statement.line;
  called.clauses = std::move(statement.clauses);
  statement = std::move(called);
}

Case with_framework(Case program, Dialect dialect, const std::shared_ptr<Framework>& framework) {
  program.framework = nullptr;
  if (!framework ||
      (!has_unmodelled_op_or_dtype(program) &&
       evaluate(program, dialect).status != Reference::Status::Unsupported) ||
      framework->refusal(program))
    return program;
  for (int i = 0; i < statement_count(program); ++i) {
    Statement& statement = statement_at(program, i);
    if (!statement.op->unmodelled && framework->has(callee_name(statement), statement.spelling))
      call_as_written(statement, program, dialect);
  }
  program.framework = framework;
  return program;
}

Case with_stored_answers(Case program, Framework::Answers answers) {
  for (int i = 0; i < statement_count(program); ++i) {
    Statement& statement = statement_at(program, i);
    if (!statement.op->unmodelled)
      call_as_written(statement, program, program.dialect.value_or(Dialect::Torch));
  }
  program.framework = std::make_shared<Framework>(nullptr, std::move(answers));
  return program;
}

Case with_answers(Case program, Dialect dialect) {
  if (!program.framework) return program;
  program.framework = std::make_shared<Framework>(
      [asked = program.framework](const std::string& question) { return asked->answer(question); });
  evaluate(program, dialect);
  evaluate(program, dialect, {.rounding = {.mode = Rounding::Mode::Wide}});
  const Analysis without_warm_up(program, dialect);
  program.framework->close();
  return program;
}

}  // namespace conform
