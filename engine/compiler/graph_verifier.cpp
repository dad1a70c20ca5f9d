#include "engine/compiler/graph_verifier.h"

#include <fmt/core.h>

#include <stdexcept>

namespace conform {
namespace {

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Simulates the graph, tracking only which value each buffer holds.
class GraphVerifier {
 public:
  explicit GraphVerifier(const Graph& graph)
      : graph_(graph), defined_(graph.values.size()), held_(graph.values.size(), kNoValue) {
    for (ValueId input = 0; input < graph.inputs; ++input) define(input);
  }

  void check(const Node& node) {
    if (node.results.empty()) throw Violation("has no result");
    if (writing_back_ && node.kind != Node::Kind::WriteBack) throw Violation("comes after a write-back");
    writing_back_ = node.kind == Node::Kind::WriteBack;
    if (node.stages.size() > 1 && !node.is_loop()) throw Violation("is fused, but is not a loop");
    for (const Operand& operand : node.operands) {
      if (operand.from >= operand.stage) throw Violation("a stage needs a later one");
      if (!operand.reads()) continue;
      need(operand.ref);
      const Ref& result = node.results[0].ref;
      if (node.is_loop() && buffer_of(operand.ref.value) == buffer_of(result.value) &&
          races(operand.ref.layout, result.layout)) {
        throw Violation(fmt::format("overwrites elements of %{} that it has yet to read", operand.ref.value));
      }
    }
    for (const auto& [ref, base] : node.results) {
      if (base != kNoValue) {
        need(base);
      } else if (node.kind != Node::Kind::Grow && !fills(ref.layout, graph_.values.at(ref.value).bytes)) {
        throw Violation(fmt::format("leaves part of %{} undefined", ref.value));
      }
      define(ref.value);
      need(ref);
    }
  }

  void need(const Ref& ref) const {
    need(ref.value);
    if (!fits(ref.layout, graph_.values[ref.value].bytes))
      throw Violation(fmt::format("reaches outside %{}", ref.value));
  }

  // Each of the caller's buffers must end up with its original contents or with the value written back to it.
  void check_inputs() const {
    std::vector<ValueId> expected(graph_.inputs);
    for (ValueId input = 0; input < graph_.inputs; ++input) expected[input] = input;
    for (const Node& node : graph_.nodes) {
      const ValueId value = node.results[0].ref.value;
      if (node.kind == Node::Kind::WriteBack) expected.at(buffer_of(value)) = value;
    }
    for (const ValueId value : expected) need(value);
  }

 private:
  int buffer_of(ValueId value) const { return graph_.values.at(value).buffer; }

  void define(ValueId value) {
    if (defined_.at(value)) throw Violation(fmt::format("defines %{} again", value));
    defined_[value] = true;
    held_.at(buffer_of(value)) = value;
  }

  void need(ValueId value) const {
    if (!defined_.at(value)) throw Violation(fmt::format("needs %{}, which is not defined", value));
    const int buffer = buffer_of(value);
    if (held_[buffer] != value) {
      throw Violation(fmt::format("needs %{}, but buffer {} holds %{}", value, buffer, held_[buffer]));
    }
  }

  const Graph& graph_;
  std::vector<bool> defined_;
  std::vector<ValueId> held_;
  bool writing_back_ = false;
};

}  // namespace

std::optional<std::string> verify_graph(const Graph& graph) {
  GraphVerifier verifier(graph);
  std::size_t position = 0;
  try {
    for (; position < graph.nodes.size(); ++position) verifier.check(graph.nodes[position]);
    for (const Ref& output : graph.outputs) verifier.need(output);
    verifier.check_inputs();
  } catch (const Violation& violation) {
    if (position == graph.nodes.size()) return fmt::format("the caller: {}", violation.what());
    return fmt::format("node {}: {}", position, violation.what());
  }
  return std::nullopt;
}

void require_valid(std::string_view stage, const Graph& graph) {
  if (const auto violation = verify_graph(graph))
    throw std::logic_error(fmt::format("after {}: {}", stage, *violation));
}

}  // namespace conform
