#include <algorithm>

#include "engine/compiler/graph.h"
#include "engine/compiler/passes.h"

namespace conform {
namespace {

class Reinplacer {
 public:
  Reinplacer(Graph& graph, const Faults& faults)
      : graph_(graph), faults_(faults), last_(last_uses(graph, [&](const Ref& read, bool moved) {
          if (faults.has(Fault::SunkRead) && moved) return false;
          return !(faults.has(Fault::DTypeViewRead) && read.through == Ref::Through::DTypeView);
        })) {}

  void run() {
    for (int position = 0; position < static_cast<int>(graph_.nodes.size()); ++position) {
      const Node& node = graph_.nodes[position];
      // With several results, one could overwrite the base of another.
      if (node.kind == Node::Kind::WriteBack || node.results.size() != 1) continue;
      const ValueId victim = choose(node, position);
      if (victim != kNoValue) graph_.values[node.results[0].ref.value].buffer = graph_.values[victim].buffer;
    }
  }

 private:
  // The value whose buffer the node's result takes over: its base, or else an operand of its size.
  ValueId choose(const Node& node, int position) const {
    const auto& [result, base] = node.results[0];
    if (base != kNoValue) return can_overwrite(base, node, position) ? base : kNoValue;
    for (const Operand& operand : node.operands) {
      if (operand.reads() && graph_.values[operand.ref.value].bytes == graph_.values[result.value].bytes &&
          can_overwrite(operand.ref.value, node, position)) {
        return operand.ref.value;
      }
    }
    return kNoValue;
  }

  bool can_overwrite(ValueId victim, const Node& node, int position) const {
    if (last_[victim] > position) return false;
    const Ref& result = node.results[0].ref;
    const int buffer = graph_.values[victim].buffer;
    if (buffer < graph_.inputs && !can_borrow(buffer, result.value)) return false;
    if (!node.is_loop() || faults_.has(Fault::OverlappingRead)) return true;
    return std::ranges::none_of(node.operands, [&](const Operand& operand) {
      return operand.ref.value == victim && races(operand.ref.layout, result.layout);
    });
  }

  // An input's buffer may serve as scratch space only if a write-back overwrites it later, and only until
  // then.
  bool can_borrow(int input, ValueId value) const {
    for (int position = static_cast<int>(graph_.nodes.size()) - 1; position >= 0; --position) {
      const Node& node = graph_.nodes[position];
      if (node.kind != Node::Kind::WriteBack) break;
      if (graph_.values[node.results[0].ref.value].buffer != input) continue;
      const bool is_final = node.operands[0].ref.value == value;
      return last_[value] <= position ||
             faults_.has(is_final ? Fault::CopyBackAlias : Fault::ClobberedResult);
    }
    return false;
  }

  Graph& graph_;
  const Faults& faults_;
  std::vector<int> last_;
};

}  // namespace

void reinplace(Graph& graph, const Faults& faults) { Reinplacer(graph, faults).run(); }

}  // namespace conform
