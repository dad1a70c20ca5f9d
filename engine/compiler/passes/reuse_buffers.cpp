#include <algorithm>

#include "engine/compiler/graph.h"
#include "engine/compiler/passes.h"

namespace conform {

void reuse_buffers(Graph& graph, const Faults& faults) {
  const std::vector<int> last = last_uses(graph, [&](const Ref& read, bool /*moved*/) {
    if (faults.has(Fault::DTypeViewRead) && read.through == Ref::Through::DTypeView) return false;
    return !(faults.has(Fault::EarlyReuse) && read.through != Ref::Through::Itself);
  });
  struct Buffer {
    int busy_until = -1;     // The position of the last node that needs any value in it.
    std::int64_t bytes = 0;  // The size of its largest value.
    int renamed = -1;        // The buffer that it is assigned to. Set when its first value is defined.
  };
  std::vector<Buffer> buffers(graph.values.size());
  for (std::size_t value = 0; value < graph.values.size(); ++value) {
    Buffer& buffer = buffers[graph.values[value].buffer];
    buffer.busy_until = std::max(buffer.busy_until, last[value]);
    buffer.bytes = std::max(buffer.bytes, graph.values[value].bytes);
  }

  // resize_ and as_strided can observe a buffer's size, so only a buffer of exactly the same size is reused.
  const auto find_free = [&](int own, std::int64_t bytes, int position) {
    for (int other = graph.inputs; other < static_cast<int>(buffers.size()); ++other) {
      Buffer& candidate = buffers[other];
      if (candidate.renamed != other || candidate.busy_until >= position || candidate.bytes != bytes)
        continue;
      candidate.busy_until = buffers[own].busy_until;
      candidate.bytes = buffers[own].bytes;
      return other;
    }
    return own;
  };
  for (int position = 0; position < static_cast<int>(graph.nodes.size()); ++position) {
    for (const Result& result : graph.nodes[position].results) {
      Value& value = graph.values[result.ref.value];
      if (value.buffer < graph.inputs) continue;
      int& renamed = buffers[value.buffer].renamed;
      if (renamed < 0) renamed = find_free(value.buffer, value.bytes, position);
      value.buffer = renamed;
    }
  }
}

}  // namespace conform
