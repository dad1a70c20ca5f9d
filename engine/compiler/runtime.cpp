#include "engine/compiler/runtime.h"

#include <algorithm>
#include <utility>

#include "engine/compiler/executor.h"
#include "engine/eager/interpreter.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

struct Tensor {
  Layout layout;
  int memory = 0;
};

// A call's signature, and the caller's block behind each of its roots.
struct Binding {
  CallSignature signature;
  std::vector<int> memories;
};

bool same_types(const CallSignature& a, const CallSignature& b) {
  return std::ranges::equal(a.arguments, b.arguments, [](const auto& x, const auto& y) {
    return x.layout.dtype == y.layout.dtype && x.layout.shape == y.layout.shape;
  });
}

// The caller of the compiled function: its tensors, their memory, and the graphs compiled so far.
class Caller {
 public:
  Caller(const Case& program, const Compiler& compiler) : program_(program), compiler_(compiler) {
    Interpreter eager(compiler.dialect());
    for (const Input& input : program.inputs) eager.bind_input(input.name, input.value);
    for (const Statement& statement : program.setup) {
      eager.prepare(statement);
      eager.commit(statement);
    }
    scope_ = eager.scope();
    const int last = scope_.empty() ? -1 : *std::ranges::max_element(scope_);
    tensors_.reserve(last + 1);
    for (int object = 0; object <= last; ++object) {
      const TensorInfo& info = eager.object(object);
      tensors_.push_back({info.layout, info.memory});
      if (info.memory >= static_cast<int>(memory_.size())) memory_.resize(info.memory + 1);
      if (memory_[info.memory].bytes() == 0) memory_[info.memory] = std::move(eager.storage(info.memory));
    }
  }

  // Returns the function's results.
  std::vector<Tensor> call(const std::vector<NameId>& arguments) {
    Binding binding = bind(arguments, true);
    if (compiler_.faults().has(Fault::ReusedGraph)) {
      // This fault's guards ignore aliasing, so a graph that was compiled for separate tensors is reused.
      const auto serves = [&](const Cached& cached) {
        return cached.signature.root_bytes.size() == arguments.size() &&
               same_types(cached.signature, binding.signature);
      };
      if (std::ranges::any_of(cache_, serves)) binding = bind(arguments, false);
    }
    return run(graph_for(binding), binding, arguments);
  }

  // The statements of `after` are eager code, so they are run through a compiler without faults.
  void finish(const std::vector<Tensor>& returned) {
    Case lines{.names = program_.names, .body = program_.after};
    std::vector<int> caller = scope_;
    scope_.resize(program_.names.size(), -1);
    for (std::size_t i = 0; i < returned.size(); ++i) {
      scope_[program_.returns[i]] = static_cast<int>(tensors_.size());
      tensors_.push_back(returned[i]);
    }
    for (NameId name = 0; name < std::ssize(scope_); ++name) {
      if (scope_[name] >= 0) lines.args.push_back(name);
    }
    Binding binding = bind(lines.args, true);
    const Graph graph = Compiler({.dialect = compiler_.dialect()})
                            .compile(lines, binding.signature, [&](const Graph& prefix, const Node& node) {
                              return measure_count(prefix, node, contents(binding));
                            });
    run(graph, binding, lines.args);
    scope_ = std::move(caller);
  }

  std::vector<Tensor> run(const Graph& graph, Binding& binding, const std::vector<NameId>& arguments) {
    std::vector<Storage> buffers = execute(graph, contents(binding));

    std::vector<int>& memory_of = binding.memories;  // By buffer.
    memory_of.resize(buffers.size(), -1);
    for (const Node& node : graph.nodes) {
      const int buffer = graph.values[node.results[0].ref.value].buffer;
      if (node.kind == Node::Kind::WriteBack) memory_[memory_of[buffer]] = std::move(buffers[buffer]);
    }
    std::vector<Tensor> returned;
    returned.reserve(program_.returns.size());
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      const int buffer = graph.values[graph.outputs[i].value].buffer;
      if (memory_of[buffer] < 0) {
        memory_of[buffer] = static_cast<int>(memory_.size());
        memory_.push_back(std::move(buffers[buffer]));
      }
      Tensor& tensor = i < arguments.size() ? tensors_[scope_[arguments[i]]] : returned.emplace_back();
      tensor = {graph.outputs[i].layout, memory_of[buffer]};
    }
    return returned;
  }

  Observation observe(const std::vector<Tensor>& returned) const {
    Observation seen{.end = Observation::End::Returned};
    seen.inputs.reserve(program_.inputs.size());
    seen.outputs.reserve(returned.size());
    seen.output_strides.reserve(returned.size());
    for (const Input& input : program_.inputs) seen.inputs.push_back(load(tensors_[scope_[input.name]]));
    for (const Tensor& output : returned) {
      seen.outputs.push_back(load(output));
      seen.output_strides.push_back(output.layout.strides);
    }
    seen.find_aliases([&](Observed tensor) -> const Tensor& {
      return tensor.is_input() ? tensors_[scope_[variable_of(program_, tensor)]] : returned[tensor.index];
    });
    return seen;
  }

 private:
  struct Cached {
    CallSignature signature;
    Graph graph;
    bool sized_by_data;  // The graph is specialized on a data-dependent size.
  };

  Binding bind(const std::vector<NameId>& arguments, bool sees_aliasing) const {
    Binding binding;
    auto& [signature, memories] = binding;
    signature.arguments.reserve(arguments.size());
    for (int i = 0; i < static_cast<int>(arguments.size()); ++i) {
      const Tensor& tensor = tensors_[scope_[arguments[i]]];
      int object = sees_aliasing ? 0 : i;
      while (scope_[arguments[object]] != scope_[arguments[i]]) ++object;
      const auto shared = sees_aliasing ? std::ranges::find(memories, tensor.memory) : memories.end();
      signature.arguments.push_back({tensor.layout, static_cast<int>(shared - memories.begin()), object});
      if (shared != memories.end()) continue;
      memories.push_back(tensor.memory);
      signature.root_bytes.push_back(memory_[tensor.memory].bytes());
    }
    return binding;
  }

  // The blocks are copied, so that a call that raises changes nothing.
  std::vector<Storage> contents(const Binding& binding) const {
    std::vector<Storage> blocks;
    blocks.reserve(binding.memories.size());
    for (const int memory : binding.memories) blocks.push_back(memory_[memory]);
    return blocks;
  }

  // Checking a data-dependent size costs as much as computing it, so a graph specialized on one is not
  // reused.
  const Graph& graph_for(const Binding& binding) {
    for (const Cached& cached : cache_) {
      if (cached.signature == binding.signature && !cached.sized_by_data) return cached.graph;
    }
    bool sized_by_data = false;
    Graph graph = compiler_.compile(program_, binding.signature, [&](const Graph& prefix, const Node& node) {
      sized_by_data = true;
      return measure_count(prefix, node, contents(binding));
    });
    return cache_.emplace_back(Cached{binding.signature, std::move(graph), sized_by_data}).graph;
  }

  Array load(const Tensor& tensor) const {
    const Storage& block = memory_[tensor.memory];
    if (!fits(tensor.layout, block.bytes()))
      throw Undefined("compiled code left a tensor outside its memory");
    Array array = block.load(tensor.layout);
    array.reliability = Reliability::Exact;
    return array;
  }

  const Case& program_;
  const Compiler& compiler_;
  std::vector<int> scope_;  // The object of each name.
  std::vector<Tensor> tensors_;
  std::vector<Storage> memory_;
  std::vector<Cached> cache_;
};

}  // namespace

Observation run_compiled(const Case& program, const Compiler& compiler) {
  try {
    Caller caller(program, compiler);
    for (const std::vector<NameId>& arguments : program.warmup) caller.call(arguments);
    const std::vector<Tensor> returned = caller.call(program.args);
    if (!program.after.empty()) caller.finish(returned);
    return caller.observe(returned);
  } catch (const EngineError& error) {
    return {.end = Observation::End::Raised, .error = error.what()};
  }
}

}  // namespace conform
