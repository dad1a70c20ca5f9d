#include "engine/program/constructs.h"

#include <algorithm>

#include "engine/program/blocks.h"
#include "engine/program/signature.h"
#include "engine/support/error.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

template <class Visit>
void for_each_statement(const Case& program, const Visit& visit) {
  for (const std::vector<Statement>* lines : {&program.setup, &program.body, &program.after})
    std::ranges::for_each(*lines, visit);
}

}  // namespace

std::string_view to_string(Construct construct) {
  return kConstructNames[static_cast<std::size_t>(construct)];
}

Construct parse_construct(const std::string& name) {
  const auto* found = std::ranges::find(kConstructNames, name);
  if (found == kConstructNames.end())
    throw CaseError(unknown("construct", name, {kConstructNames.begin(), kConstructNames.end()}));
  return static_cast<Construct>(found - kConstructNames.begin());
}

Constructs constructs_other_than(const Constructs& constructs) {
  Constructs others;
  for (const char* name : kConstructNames) others.insert(parse_construct(name));
  for (const Construct construct : constructs) others.erase(construct);
  return others;
}

Constructs constructs_of(const Case& program) {
  Constructs found;
  if (has_gradients(program)) found.insert(Construct::Gradients);
  if (!program.state.empty()) found.insert(Construct::State);
  if (std::ranges::any_of(program.inputs, &Input::is_number)) found.insert(Construct::Numbers);
  for (const Statement& statement : program.body) {
    if (breaks_graph(statement)) found.insert(Construct::GraphBreaks);
    if (gives_number(statement)) found.insert(Construct::Numbers);
    for (const Clause& clause : statement.clauses) {
      if (clause.kind != Clause::Kind::NoGrad)
        found.insert(clause.is_op ? Construct::ControlFlowOps : Construct::Branches);
    }
  }
  return found;
}

std::string_view to_string(State state) {
  constexpr std::array kNames = {"list", "dict", "buffer", "parameter", "captured"};
  return kNames[static_cast<std::size_t>(state)];
}

bool has_gradients(const Case& program) { return std::ranges::any_of(program.inputs, &Input::requires_grad); }

bool replaces_state(const Case& program) {
  for (std::size_t at = 0; at < program.args.size(); ++at) {
    const NameId name = program.args[at];
    if (program.state.contains(name) && !is_container_item(program.state.at(name)) &&
        std::ranges::any_of(program.warmup,
                            [&](const std::vector<NameId>& call) { return call[at] != name; }))
      return true;
  }
  return false;
}

Case without_state(Case program) {
  program.state.clear();
  return program;
}

std::vector<bool> number_names(const Case& program) {
  std::vector<bool> numbers(program.names.size());
  for (const Input& input : program.inputs) numbers[input.name] = input.is_number;
  for_each_statement(program, [&](const Statement& statement) {
    for (const NameId name : assigned_by(statement))
      numbers[name] = gives_number(statement) || std::ranges::count(statement.results, name) == 0;
  });
  return numbers;
}

CustomOps custom_ops_of(const Case& program) {
  CustomOps found;
  for_each_statement(program, [&](const Statement& statement) {
    if (const UnmodelledOp* unmodelled = unmodelled_op(statement);
        unmodelled != nullptr && unmodelled->custom)
      found.emplace(unmodelled->custom->name, unmodelled->custom);
  });
  return found;
}

bool has_unmodelled_op_or_dtype(const Case& program) {
  bool calls = std::ranges::any_of(program.inputs,
                                   [](const Input& input) { return input.value.dtype == DType::Complex128; });
  for_each_statement(program, [&](const Statement& statement) {
    calls |= unmodelled_op(statement) != nullptr && !is_python_op(statement);
  });
  return calls;
}

bool uses_only_basic_features(const Case& program) {
  bool keeps = program.fullgraph && program.after.empty() && !program.backward && program.state.empty() &&
               std::ranges::none_of(program.inputs, [](const Input& input) {
                 return input.value.dtype == DType::Complex128 || input.requires_grad || input.is_number;
               });
  for_each_statement(program, [&](const Statement& statement) {
    keeps &= unmodelled_op(statement) == nullptr && statement.clauses.empty();
  });
  return keeps;
}

}  // namespace conform
