#include "reports/terminal.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/eager/numbers.h"
#include "engine/program/call_settings.h"
#include "engine/program/options.h"
#include "engine/program/printer.h"
#include "engine/support/messages.h"
#include "reports/columns.h"
#include "reports/results.h"

namespace conform {
namespace {

constexpr std::int64_t kShownElements = 48;

// Stops once `next`, the flat index, has reached kShownElements.
void append_elements(const Array& array, int dim, std::int64_t& next, std::string& text) {
  if (dim == array.rank()) {
    text += print_element(array.data[next++], array.dtype);
    return;
  }
  text += '[';
  for (std::int64_t i = 0; i < array.shape[dim]; ++i) {
    if (i > 0) text += ", ";
    if (next == kShownElements) {
      text += "...";
      break;
    }
    append_elements(array, dim + 1, next, text);
  }
  text += ']';
}

std::string call_text(const Case& program, const std::vector<NameId>& args) {
  std::vector<std::string> names;
  names.reserve(args.size());
  for (const NameId name : args) names.push_back(program.names[name]);
  return fmt::format("f({})", join(names));
}

// For arrays too long to compare by eye: the element at which they are furthest apart.
void add_furthest(const Array& eager, const Array& compiled, std::vector<Row>& rows) {
  if (eager.shape != compiled.shape || eager.dtype != compiled.dtype || eager.numel() <= 12) return;
  std::int64_t worst = 0;
  for (std::int64_t i = 1; i < eager.numel(); ++i) {
    if (distance_at(eager, compiled, i) > distance_at(eager, compiled, worst)) worst = i;
  }
  if (distance_at(eager, compiled, worst) == 0) return;
  Dims index = contiguous_strides(eager.shape);
  for (int dim = 0; dim < index.size(); ++dim) index[dim] = worst / index[dim] % eager.shape[dim];
  rows.push_back({"  at " + to_string(index), print_element(eager.data[worst], eager.dtype),
                  print_element(compiled.data[worst], compiled.dtype), true});
}

void add_tensor(const Case& program, const Judgement& judgement, Observed tensor, std::vector<Row>& rows) {
  const Observation& eager = judgement.execution.eager;
  const Observation& compiled = judgement.execution.compiled;
  const auto cell = [&](const Observation& run) {
    if (!run.has(tensor)) return std::string();
    return (run.returned() ? "" : kIfCopiesWereSaved + std::string(": ")) + show(run.at(tensor));
  };
  const bool contents = has_wrong_contents(judgement, tensor);
  rows.push_back({tensor_label(program, tensor), cell(eager), cell(compiled), contents});
  if (contents) add_furthest(eager.at(tensor), compiled.at(tensor), rows);
  for (const Difference& difference : judgement.differences) {
    if (difference.tensor == tensor && difference.is_about_draws())
      rows.push_back({"  over many runs", "", difference.error, true});
  }
  if (has_wrong_autograd(judgement, tensor)) {
    rows.push_back({"  autograd", std::string(to_string(eager.autograd_of(tensor))),
                    std::string(to_string(compiled.autograd_of(tensor))), true});
  }
  if (judgement.has(Kind::Stride, tensor)) {
    rows.push_back({"  strides", to_string(eager.output_strides[tensor.index]),
                    to_string(compiled.output_strides[tensor.index]), true});
  }
}

std::vector<Row> result_rows(const Case& program, const Judgement& judgement) {
  const Observation& eager = judgement.execution.eager;
  const Observation& compiled = judgement.execution.compiled;
  std::vector<Row> rows = {
      {judgement.warmup > 0 ? fmt::format("after call {}", judgement.warmup) : "", "eager", "compiled"}};
  if (!eager.returned() || !compiled.returned()) {
    rows.push_back({"the call", ending(eager), ending(compiled), judgement.verdict == Verdict::Diverge});
  }
  for (const Observed tensor : reading_order(eager, compiled)) {
    add_tensor(program, judgement, tensor, rows);
  }
  if (judgement.has(Kind::Alias)) {
    rows.push_back({"shared memory", sharing(program, eager), sharing(program, compiled), true});
  }
  return rows;
}

}  // namespace

std::string show(const Array& array) {
  std::string text = fmt::format("{}{} ", to_string(array.dtype), to_string(array.shape));
  if (array.numel() == 0) return text + "[]";
  std::int64_t next = 0;
  append_elements(array, 0, next, text);
  return text;
}

std::string headline(const Judgement& judgement) {
  const std::string detail = judgement.verdict == Verdict::Diverge
                                 ? join(kind_names(judgement))
                                 : printable(excerpt(judgement.rule, kShownErrorBytes));
  return fmt::format("{}{}{}", to_string(judgement.verdict), detail.empty() ? "" : ": ", detail);
}

std::string describe(const Case& program) {
  std::string text;
  for (const Input& input : program.inputs) text += describe(program, input);
  for (const auto& [name, op] : custom_ops_of(program)) {
    const auto define = [&](const std::string& called, const Case& function, std::string_view note) {
      text +=
          fmt::format("def ops.{}{}:  # {}\n    {}\n", called, call_text(function, function.args).substr(1),
                      note, join(print_body(function), "\n    "));
    };
    define(name, op->function,
           op->backward             ? "an autograd.Function"
           : op->is_module          ? "a module"
           : op->transforms.empty() ? "a custom op"
                                    : "under " + join(transform_names(*op), " of "));
    if (op->backward) define(name + ".backward", *op->backward, "takes the saved tensors");
  }
  for (const std::string& line : print_lines(program.setup, program.names)) text += line + "\n";
  for (const auto& [name, state] : program.state)
    text += fmt::format("# {} is state: {}\n", program.names[name], to_string(state));
  if (program.threads > 1) text += fmt::format("# run on {} threads\n", program.threads);
  for (const auto& [key, value] : print_call_settings(program.settings))
    text += fmt::format("# {}: {}\n", key, value);
  if (!program.fullgraph) text += "# compiled with fullgraph=False\n";
  for (const auto& [key, value] : program.options)
    text += fmt::format("# compiled with {}\n", printable(excerpt(option_text(key, value))));
  text += fmt::format("def {}:{}\n", call_text(program, program.args),
                      program.dynamic ? "  # dynamic shapes" : "");
  const std::vector<std::string> body = print_body(program);
  text += fmt::format("    {}\n", body.empty() ? "pass" : join(body, "\n    "));
  for (const std::vector<NameId>& call : program.warmup) text += call_text(program, call) + "  # warm-up\n";
  for (const std::string& line : print_lines(program.between, program.names)) text += line + "\n";
  text += call_text(program, program.args) + "\n";
  for (const std::string& line : print_lines(program.after, program.names)) text += line + "\n";
  return text + (program.backward ? "backward()\n" : "");
}

std::string describe(const Case& program, const Input& input) {
  return fmt::format("{} = {}{}\n", program.names[input.name],
                     input.is_number ? print_arg(constant_in(input.value), {}) : show(input.value),
                     input.requires_grad ? ", requires_grad" : "");
}

std::string describe(const Case& program, const Observation& observation) {
  std::string text = observation.returned() ? "" : ending(observation) + "\n";
  for (const Observed tensor : reading_order(observation)) {
    text += fmt::format("{} = {}", tensor_label(program, tensor), show(observation.at(tensor)));
    if (!observation.returned()) text += fmt::format(", {}", kIfCopiesWereSaved);
    if (observation.autograd.contains(tensor))
      text += fmt::format(", which {}", to_string(observation.autograd_of(tensor)));
    text += "\n";
  }
  for (const auto& [a, b] : observation.aliases) {
    text += fmt::format("{} shares memory with {}\n", tensor_label(program, a), tensor_label(program, b));
  }
  return text;
}

std::string describe(const Case& program, const Judgement& judgement, const TerminalStyle& style) {
  std::string text = describe(program);
  if (judgement.execution.eager.end != Observation::End::NotRun) {
    text += "\n" + side_by_side(result_rows(program, judgement), style.width, style.colour);
  }
  if (!judgement.mismatch_description.empty()) {
    text += fmt::format("reference mismatch: {}\n", printable(judgement.mismatch_description));
  }
  return text;
}

}  // namespace conform
