#include "engine/program/constructs.h"

#include <algorithm>
#include <array>

#include "engine/program/blocks.h"
#include "engine/program/names.h"
#include "engine/program/signature.h"
#include "engine/support/error.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

template <class Visit>
void for_each_statement(const Case& program, const Visit& visit) {
  for (const std::vector<Statement>* lines :
       {&program.setup, &program.between, &program.body, &program.after})
    std::ranges::for_each(*lines, visit);
}

template <class Test>
bool has_statement(const Case& program, const Test& test) {
  bool found = false;
  for_each_statement(program, [&](const Statement& statement) { found = found || test(statement); });
  return found;
}

template <Clause::Kind Kind>
bool has_block(const Case& program) {
  return has_statement(program, [](const Statement& statement) { return is_inside(statement, Kind); });
}

template <bool AsOp>
bool has_control_flow(const Case& program) {
  return std::ranges::any_of(program.body, [](const Statement& statement) {
    return std::ranges::any_of(statement.clauses, [](const Clause& clause) {
      return !is_context(clause) && !handles_errors(clause) && clause.is_op == AsOp;
    });
  });
}

template <class Unwanted>
void erase_statements(Case& program, const Unwanted& unwanted) {
  for (std::vector<Statement>* lines : {&program.setup, &program.between, &program.body, &program.after})
    std::erase_if(*lines, unwanted);
}

// Removes the headers of that kind, and keeps the statements under them.
void unwrap_blocks(Case& program, Clause::Kind kind) {
  for (std::vector<Statement>* lines : {&program.setup, &program.body, &program.after}) {
    for (Statement& statement : *lines)
      std::erase_if(statement.clauses, [&](const Clause& clause) { return clause.kind == kind; });
  }
}

bool always(const Case& /*program*/) { return true; }

bool calls_transform(const Statement& statement) {
  const UnmodelledOp* op = unmodelled_op(statement);
  return op != nullptr && op->custom && !op->custom->transforms.empty();
}

// Replaces each call of a transformed function by the function's own statements.
void inline_transforms(Case& program) {
  for (const Statement& call : std::exchange(program.body, {})) {
    if (!calls_transform(call)) {
      program.body.push_back(call);
      continue;
    }
    const Case& function = unmodelled_op(call)->custom->function;
    std::vector<NameId> renamed;
    for (std::string name : function.names) {
      while (std::ranges::count(program.names, name) > 0) name += "_";
      renamed.push_back(intern(name, program.names));
    }
    for (std::size_t i = 0; i < function.args.size(); ++i) renamed[function.args[i]] = call.args[i].name();
    if (!call.results.empty()) renamed[function.returns[0]] = call.results[0];
    for (Statement statement : function.body) {
      rename_all(statement, [&](NameId name) { return renamed[name]; });
      statement.clauses = call.clauses;
      program.body.push_back(std::move(statement));
    }
  }
}

ConstructRecord gradients_record() {
  return {.construct = Construct::Gradients,
          .name = "gradients",
          .is_in = has_gradients,
          .remove = drop_gradients,
          .can_be_packed = always,
          .conditions = {{kBackwardCondition, "with gradients", "a backward pass",
                          [](const Case& program) { return has_gradients(program) && program.backward; }},
                         {kRequiresGradCondition, "with gradients",
                          "an input that requires a gradient (the bug shows without a backward pass)",
                          [](const Case& program) { return has_gradients(program) && !program.backward; }}},
          .eager_may_reject = true,
          .keeps_values = true};
}

ConstructRecord graph_breaks_record() {
  return {.construct = Construct::GraphBreaks,
          .name = "graph-breaks",
          .is_in = [](const Case& program) { return std::ranges::any_of(program.body, breaks_graph); },
          .remove =
              [](Case& program) {
                program.fullgraph = true;
                std::erase_if(program.body, breaks_graph);
              },
          .conditions = {{"graph-breaks", "with graph breaks allowed", "fullgraph=False",
                          [](const Case& program) { return !program.fullgraph; }}},
          .keeps_values = true};
}

ConstructRecord state_record() {
  return {.construct = Construct::State,
          .name = "state",
          .is_in = [](const Case& program) { return !program.state.empty(); },
          .remove = [](Case& program) { program.state.clear(); },
          .can_be_packed = [](const Case& program) { return !replaces_state(program); },
          .keeps_values = true};
}

ConstructRecord numbers_record() {
  return {.construct = Construct::Numbers,
          .name = "numbers",
          .is_in =
              [](const Case& program) {
                return std::ranges::any_of(program.inputs, &Input::is_number) ||
                       std::ranges::any_of(program.body, gives_number);
              },
          .can_be_packed = always,
          .keeps_values = true};
}

ConstructRecord branches_record() {
  return {.construct = Construct::Branches,
          .name = "branches",
          .is_in = has_control_flow<false>,
          .can_be_packed = always,
          .keeps_values = true};
}

ConstructRecord control_flow_ops_record() {
  return {.construct = Construct::ControlFlowOps,
          .name = "control-flow-ops",
          .is_in = has_control_flow<true>,
          .can_be_packed = always,
          .eager_may_reject = true,
          .keeps_values = true};
}

ConstructRecord autocast_record() {
  return {
      .construct = Construct::Autocast,
      .name = "autocast",
      .is_in =
          [](const Case& program) {
            return program.settings.autocast || program.settings.exact_casts ||
                   has_block<Clause::Kind::Autocast>(program);
          },
      .remove =
          [](Case& program) {
            program.settings.autocast.reset();
            program.settings.exact_casts = false;
            unwrap_blocks(program, Clause::Kind::Autocast);
          },
      .can_be_packed = always,
      .conditions = {{"autocast", "with autocast around the call", "autocast around the call",
                      [](const Case& program) { return program.settings.autocast.has_value(); }},
                     {"exact-casts", "with strict numerics", "the compiler's setting that keeps every cast",
                      [](const Case& program) { return program.settings.exact_casts; }}}};
}

ConstructRecord checkpointing_record() {
  return {.construct = Construct::Checkpointing,
          .name = "checkpointing",
          .is_in =
              [](const Case& program) {
                return program.settings.memory_budget || has_block<Clause::Kind::Checkpoint>(program);
              },
          .remove =
              [](Case& program) {
                program.settings.memory_budget.reset();
                unwrap_blocks(program, Clause::Kind::Checkpoint);
              },
          // A budget is shared by the whole function.
          .can_be_packed = [](const Case& program) { return !program.settings.memory_budget; },
          .conditions = {{"memory-budget", "with a memory budget", "a memory budget for activations",
                          [](const Case& program) { return program.settings.memory_budget.has_value(); }}},
          .keeps_values = true};
}

ConstructRecord randomness_record() {
  return {.construct = Construct::Randomness,
          .name = "randomness",
          .is_in = [](const Case& program) { return program.settings.random != Randomness::None; },
          .remove = [](Case& program) { program.settings.random = Randomness::None; }};
}

ConstructRecord hooks_record() {
  return {.construct = Construct::Hooks,
          .name = "hooks",
          .is_in = [](const Case& program) { return has_statement(program, adds_hook); },
          .remove = [](Case& program) { erase_statements(program, adds_hook); },
          .conditions = {{"early-hook", "with a hook that the caller added",
                          "a hook that is added before the first call",
                          [](const Case& program) { return std::ranges::any_of(program.setup, adds_hook); }},
                         {"late-hook", "with a hook added between calls",
                          "a hook that is added before the last call",
                          [](const Case& program) { return !program.between.empty(); }}},
          .eager_may_reject = true,
          .keeps_values = true};
}

ConstructRecord transforms_record() {
  return {.construct = Construct::Transforms,
          .name = "transforms",
          .is_in = [](const Case& program) { return has_statement(program, calls_transform); },
          .remove = inline_transforms,
          .can_be_packed = always,
          .keeps_values = true};
}

ConstructRecord exceptions_record() {
  return {.construct = Construct::Exceptions,
          .name = "exceptions",
          .is_in =
              [](const Case& program) {
                return program.settings.catches || has_block<Clause::Kind::Try>(program) ||
                       has_block<Clause::Kind::Except>(program);
              },
          .remove =
              [](Case& program) {
                program.settings.catches = false;
                erase_statements(program,
                                 [](const Statement& line) { return is_inside(line, Clause::Kind::Except); });
                unwrap_blocks(program, Clause::Kind::Try);
              },
          .conditions = {{"caught-call", "after a call that raised", "an earlier call that raises",
                          [](const Case& program) { return program.settings.catches; }}}};
}

// A model block consists of ordinary statements, so nothing in a case shows that it began as one.
ConstructRecord model_blocks_record() {
  return {.construct = Construct::ModelBlocks, .name = "model-blocks", .is_in = [](const Case&) {
            return false;
          }};
}

template <class Test>
bool has_construct(const Case& program, const Test& test) {
  return std::ranges::any_of(construct_table(), [&](const ConstructRecord& record) {
    return test(record) && record.is_in(program);
  });
}

}  // namespace

std::span<const ConstructRecord> construct_table() {
  static const std::array kRecords = {gradients_record(),   graph_breaks_record(),  state_record(),
                                      numbers_record(),     branches_record(),      control_flow_ops_record(),
                                      autocast_record(),    checkpointing_record(), randomness_record(),
                                      hooks_record(),       transforms_record(),    exceptions_record(),
                                      model_blocks_record()};
  return kRecords;
}

std::vector<std::string> construct_names() {
  std::vector<std::string> names;
  for (const ConstructRecord& record : construct_table()) names.emplace_back(record.name);
  return names;
}

Construct parse_construct(const std::string& name) {
  const auto found = std::ranges::find(construct_table(), name, &ConstructRecord::name);
  if (found == construct_table().end()) throw CaseError(unknown("construct", name, construct_names()));
  return found->construct;
}

Constructs constructs_other_than(const Constructs& constructs) {
  Constructs others;
  for (const ConstructRecord& record : construct_table()) {
    if (!constructs.contains(record.construct)) others.insert(record.construct);
  }
  return others;
}

Constructs constructs_of(const Case& program) {
  Constructs found;
  for (const ConstructRecord& record : construct_table()) {
    if (record.is_in(program)) found.insert(record.construct);
  }
  return found;
}

std::vector<Condition> conditions_of(const Case& program) {
  std::vector<Condition> found;
  for (const ConstructRecord& record : construct_table()) {
    std::ranges::copy_if(record.conditions, std::back_inserter(found),
                         [&](const Condition& condition) { return condition.holds(program); });
  }
  return found;
}

bool constructs_can_be_packed(const Case& program) {
  return !has_construct(program, [&](const ConstructRecord& record) {
    return record.can_be_packed == nullptr || !record.can_be_packed(program);
  });
}

bool eager_may_reject(const Case& program) {
  return has_construct(program, [](const ConstructRecord& record) { return record.eager_may_reject; });
}

bool constructs_keep_values(const Case& program) {
  return !has_construct(program, [](const ConstructRecord& record) { return !record.keeps_values; });
}

void drop_gradients(Case& program) {
  program.backward = false;
  for (Input& input : program.inputs) input.requires_grad = false;
  unwrap_blocks(program, Clause::Kind::NoGrad);
  for (const Construct construct : {Construct::Hooks, Construct::Checkpointing})
    record_of(construct).remove(program);
}

std::vector<int> retained_results(const Case& program) {
  std::vector<int> retained;
  for (int i = 0; i < std::ssize(program.returns); ++i) {
    const auto retains = [&](const Statement& statement) {
      return adds_hook(statement) && !unmodelled_op(statement)->hook &&
             statement.args[0].name() == program.returns[i];
    };
    if (has_statement(program, retains)) retained.push_back(i);
  }
  return retained;
}

std::string_view to_string(Transform transform) {
  constexpr std::array kNames = {"vmap", "grad", "jvp"};
  return kNames[static_cast<std::size_t>(transform)];
}

std::vector<std::string> transform_names(const CustomOp& op) {
  std::vector<std::string> names;
  names.reserve(op.transforms.size());
  for (const Transform transform : op.transforms) names.emplace_back(to_string(transform));
  return names;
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
  const auto is_wide = [](const Input& input) { return input.value.dtype == DType::Complex128; };
  const auto is_unmodelled = [](const Statement& line) { return unmodelled_op(line) && !is_python_op(line); };
  return std::ranges::any_of(program.inputs, is_wide) || has_statement(program, is_unmodelled);
}

bool uses_only_basic_features(const Case& program) {
  bool keeps = program.fullgraph && program.after.empty() && !program.backward && program.state.empty() &&
               program.settings == CallSettings() &&
               std::ranges::none_of(program.inputs, [](const Input& input) {
                 return input.value.dtype == DType::Complex128 || input.requires_grad || input.is_number;
               });
  for_each_statement(program, [&](const Statement& statement) {
    keeps &= unmodelled_op(statement) == nullptr && statement.clauses.empty();
  });
  return keeps;
}

}  // namespace conform
