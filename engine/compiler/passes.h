#pragma once

#include <span>
#include <string_view>

#include "engine/compiler/faults.h"

namespace conform {

struct Graph;

// A pass preserves what the graph computes, unless a planted fault is on. Any pass may be disabled.
struct Pass {
  std::string_view name;  // For TargetOptions::disabled_passes.
  std::string_view description;
  void (*run)(Graph&, const Faults&);
};

// In the order in which they run.
std::span<const Pass> pass_table();

void remove_noops(Graph& graph, const Faults& faults);
void merge_common(Graph& graph, const Faults& faults);
void remove_dead_code(Graph& graph, const Faults& faults);
void fuse_pointwise(Graph& graph, const Faults& faults);
void reinplace(Graph& graph, const Faults& faults);
void reuse_buffers(Graph& graph, const Faults& faults);

}  // namespace conform
