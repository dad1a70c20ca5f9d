// Renames tensors in order of first use, so that two reductions of the same bug look the same: x, y and z for
// inputs, v for views, n for numbers and t for the rest.

#include <fmt/core.h>

#include <algorithm>

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

std::string numbered(char letter, int count) {
  return count == 1 ? std::string(1, letter) : fmt::format("{}{}", letter, count);
}

std::vector<NameId> inputs_by_first_use(const Case& program) {
  std::vector<NameId> order;
  const auto note = [&](NameId name) {
    const bool is_input = std::ranges::count(program.inputs, name, &Input::name) > 0;
    if (is_input && std::ranges::count(order, name) == 0) order.push_back(name);
  };
  for (int i = 0; i < statement_count(program); ++i) {
    std::ranges::for_each(operands_of(statement_at(program, i)), note);
  }
  for (const Input& input : program.inputs) note(input.name);
  return order;
}

void rename_all(Case& program, const Analysis& analysis) {
  const std::vector<NameId> inputs = inputs_by_first_use(program);
  for (std::size_t i = 0; i < program.names.size(); ++i) program.names[i] = fmt::format("unused{}", i);
  for (int i = 0; i < std::ssize(inputs); ++i) {
    program.names[inputs[i]] = i < 3 ? std::string(1, static_cast<char>('x' + i)) : numbered('z', i - 1);
  }
  int views = 0;
  int others = 0;
  for (int i = 0; i < statement_count(program); ++i) {
    for (const NameId result : assigned_by(statement_at(program, i))) {
      if (!program.names[result].starts_with("unused")) continue;
      program.names[result] = analysis.is_view(result)
                                  ? numbered('v', ++views)
                                  : numbered(analysis.is_number(result) ? 'n' : 't', ++others);
    }
  }
}

void sort_parameters(Case& program) {
  const std::vector<NameId> before = program.args;
  std::ranges::sort(
      program.args, {}, [&](NameId name) -> auto& { return program.names[name]; });
  for (std::vector<NameId>& call : program.warmup) {
    const std::vector<NameId> passed = call;
    for (std::size_t i = 0; i < call.size(); ++i) {
      call[i] = passed[std::ranges::find(before, program.args[i]) - before.begin()];
    }
  }
}

}  // namespace

Edits names(const Draft& /*draft*/, const Analysis& analysis) {
  return {[&analysis](Draft& next) {
            rename_all(next.program, analysis);
            sort_parameters(next.program);
          },
          [&analysis](Draft& next) { rename_all(next.program, analysis); }};
}

}  // namespace conform::reducer
