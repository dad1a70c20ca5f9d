#include "engine/compiler/graph_printer.h"

#include <fmt/core.h>

#include "engine/program/printer.h"

namespace conform {
namespace {

std::string print_value(const Graph& graph, ValueId value) {
  return fmt::format("%{}@{}", value, graph.values[value].buffer);
}

std::string print_ref(const Graph& graph, const Ref& ref) {
  const Layout& layout = ref.layout;
  std::string text =
      fmt::format("{} {}{}", print_value(graph, ref.value), to_string(layout.dtype), to_string(layout.shape));
  if (!is_contiguous(layout)) text += fmt::format(" strides {}", to_string(layout.strides));
  if (layout.offset != 0) text += fmt::format(" offset {}", layout.offset);
  return text;
}

std::string print_stage(const Graph& graph, const Node& node, int stage, const Case& program) {
  std::string text = "    " + print_statement(*node.stages[stage], program.names);
  const char* separator = "  # ";
  for (const Operand& operand : node.operands) {
    if (operand.stage != stage || (!operand.reads() && operand.from < 0)) continue;
    const std::string source =
        operand.reads() ? print_ref(graph, operand.ref) : fmt::format("stage {}", operand.from + 1);
    text += fmt::format("{}{} is {}", separator, program.names[operand.name], source);
    separator = ", ";
  }
  return text + "\n";
}

std::string print_node(const Graph& graph, const Node& node, const Case& program) {
  const Result& first = node.results[0];
  const std::string value = print_value(graph, first.ref.value);
  switch (node.kind) {
    case Node::Kind::Copy:
      return fmt::format("{} = copy {}\n", print_ref(graph, first.ref),
                         print_ref(graph, node.operands[0].ref));
    case Node::Kind::Grow:
      return fmt::format("{} = grow {} to {} bytes\n", value,
                         first.base == kNoValue ? "nothing" : print_value(graph, first.base),
                         graph.values[first.ref.value].bytes);
    case Node::Kind::WriteBack:
      return fmt::format("{} = write back {}\n", value, print_value(graph, node.operands[0].ref.value));
    case Node::Kind::Compute:
      break;
  }
  std::string text;
  for (const Result& result : node.results) {
    text += (text.empty() ? "" : ", ") + print_ref(graph, result.ref);
    if (result.base != kNoValue) text += " over " + print_value(graph, result.base);
  }
  text += node.is_loop() ? " = loop\n" : " = kernel\n";
  for (int stage = 0; stage < static_cast<int>(node.stages.size()); ++stage)
    text += print_stage(graph, node, stage, program);
  return text;
}

}  // namespace

std::string print_graph(const Graph& graph, const Case& program) {
  std::string text;
  for (ValueId input = 0; input < graph.inputs; ++input) {
    text += fmt::format("{} = input of {} bytes\n", print_value(graph, input), graph.values[input].bytes);
  }
  for (const Node& node : graph.nodes) text += print_node(graph, node, program);
  const std::size_t arguments = program.args.size();
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    const NameId name = i < arguments ? program.args[i] : program.returns[i - arguments];
    text += fmt::format("{} {} as {}\n", i < arguments ? "leave" : "return", program.names[name],
                        print_ref(graph, graph.outputs[i]));
  }
  return text;
}

}  // namespace conform
