#include "engine/program/calls.h"

#include <algorithm>
#include <numeric>

#include "engine/program/blocks.h"
#include "engine/program/parser.h"

namespace conform {
namespace {

NameId add_name_like(NameId name, Case& program) {
  std::string other = program.names[name] + "_";
  while (std::ranges::count(program.names, other) > 0) other += "_";
  program.names.push_back(other);
  return static_cast<NameId>(program.names.size()) - 1;
}

// Each parameter is named after its argument, so a tensor that is passed twice needs a second name.
void rename_duplicate_arguments(std::vector<NameId>& arguments, Case& program) {
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    if (std::find(arguments.begin(), argument, *argument) == argument) continue;
    const NameId other = add_name_like(*argument, program);
    const std::string line = program.names[other] + " = " + program.names[*argument];
    Statement assignment = parse_lines("setup", {line}, program).back();
    program.setup.push_back(std::move(assignment));
    *argument = other;
  }
}

}  // namespace

bool compares_each_call(const Case& program) {
  return !program.warmup.empty() && (program.settings.catches || !program.state.empty() ||
                                     std::ranges::any_of(program.inputs, &Input::is_number));
}

Case up_to_call(Case program, int call) {
  std::vector<NameId> arguments = program.warmup[call - 1];
  program.warmup.resize(call - 1);
  program.settings.catches &= call > 1;
  program.between.clear();
  program.after.clear();
  program.backward = false;
  rename_duplicate_arguments(arguments, program);

  std::vector<NameId> renamed(program.names.size());
  std::iota(renamed.begin(), renamed.end(), 0);
  for (const Statement& statement : program.body) {
    for (const NameId local : assigned_by(statement)) {
      if (renamed[local] == local && std::ranges::count(arguments, local) > 0)
        renamed[local] = add_name_like(local, program);
    }
  }
  std::map<NameId, State> state;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    renamed[program.args[at]] = arguments[at];
    const auto place = program.state.find(program.args[at]);
    if (place == program.state.end()) continue;
    const bool is_input = std::ranges::count(program.inputs, arguments[at], &Input::name) > 0;
    state[arguments[at]] = place->second == State::Parameter && !is_input ? State::Buffer : place->second;
  }
  for (Statement& statement : program.body) rename_all(statement, [&](NameId name) { return renamed[name]; });
  for (NameId& name : program.returns) name = renamed[name];
  program.args = std::move(arguments);
  program.state = std::move(state);
  return program;
}

}  // namespace conform
