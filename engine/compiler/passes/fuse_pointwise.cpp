#include <algorithm>

#include "engine/compiler/graph.h"
#include "engine/compiler/passes.h"

namespace conform {
namespace {

// How many of the consumer's operands are the producer's result, element for element.
int aligned_reads(const Node& consumer, const Ref& produced) {
  const Layout& layout = produced.layout;
  if (layout.shape != consumer.results[0].ref.layout.shape) return 0;
  return static_cast<int>(std::ranges::count_if(consumer.operands, [&](const Operand& operand) {
    const Layout& read = operand.ref.layout;
    return operand.ref.value == produced.value && read.dtype == layout.dtype && read.shape == layout.shape &&
           same_elements(read, layout);
  }));
}

// Puts the producer's stages before the consumer's, and leaves the producer without results.
void absorb(Node& consumer, Node& producer) {
  const auto added = static_cast<int>(producer.stages.size());
  for (Operand& operand : consumer.operands) {
    operand.stage += added;
    if (operand.from >= 0) operand.from += added;
    if (operand.ref.value == producer.results[0].ref.value) {
      operand.ref.value = kNoValue;
      operand.from = added - 1;
    }
  }
  consumer.stages.insert(consumer.stages.begin(), producer.stages.begin(), producer.stages.end());
  consumer.operands.insert(consumer.operands.begin(), producer.operands.begin(), producer.operands.end());
  producer = Node();  // Otherwise a long chain would keep a copy of each of its prefixes.
}

}  // namespace

// Values never change, so a loop can move down to its only consumer, past any write.
void fuse_pointwise(Graph& graph, const Faults& /*faults*/) {
  std::vector<int> uses(graph.values.size());
  for (const Node& node : graph.nodes) for_each_use(node, [&](ValueId value) { ++uses[value]; });
  for (const Ref& output : graph.outputs) ++uses[output.value];

  for (auto producer = graph.nodes.begin(); producer != graph.nodes.end(); ++producer) {
    if (!producer->is_loop() || producer->results[0].base != kNoValue) continue;
    const Ref& produced = producer->results[0].ref;
    if (uses[produced.value] == 0) continue;
    const auto consumer = std::find_if(producer + 1, graph.nodes.end(), [&](const Node& node) {
      return node.is_loop() && aligned_reads(node, produced) == uses[produced.value];
    });
    if (consumer != graph.nodes.end()) absorb(*consumer, *producer);
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.results.empty(); });
}

}  // namespace conform
