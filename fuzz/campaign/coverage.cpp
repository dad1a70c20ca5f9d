#include "fuzz/campaign/coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/eager/control_flow.h"
#include "oracle/causes/pattern.h"

namespace conform {
namespace {

using selection::EffectKind;
using selection::MemoryAccess;
using selection::Usage;

// By EffectKind, from Updates on.
constexpr std::array kWriteNames = {"pointwise update",  "fill", "copy",    "part of a tensor", "scatter",
                                    "other in-place op", "out=", "foreach", "shape or strides"};

// By LayoutKind. An alias is a view that changes nothing.
constexpr std::array kLayoutNames = {"base",   "alias",  "reshaped",  "permuted", "prefix",
                                     "offset", "gapped", "repeating", "retyped"};

bool any_conflict(const Usage& usage, const std::vector<MemoryAccess>& reads,
                  bool (*is_so)(const MemoryAccess&, const MemoryAccess&)) {
  return std::ranges::any_of(usage.writes, [&](const MemoryAccess& write) {
    return write.is_observable && std::ranges::any_of(reads, [&](const MemoryAccess& read) {
             return read.memory == write.memory && (read.cells & write.changed) != 0 && is_so(write, read);
           });
  });
}

bool writes_to(const Usage& usage, int arguments) {
  return std::ranges::any_of(usage.writes, [&](const MemoryAccess& write) {
    return write.is_observable && usage.blocks[write.memory].arguments >= arguments;
  });
}

bool is_through_older_view(const MemoryAccess& write, const MemoryAccess& read) {
  return write.step < read.step && read.path.step < write.step &&
         (read.path.step != write.path.step || read.path.root != write.path.root);
}

struct Hazard {
  const char* name;
  bool (*is_in)(const Case&, const Usage&);
};

constexpr const char* kIllegalHazard = "a statement that eager mode rejects";
constexpr auto kHazards = std::to_array<Hazard>({
    {"a write to an argument", [](const Case&, const Usage& usage) { return writes_to(usage, 1); }},
    {"a write to arguments that share memory",
     [](const Case&, const Usage& usage) { return writes_to(usage, 2); }},
    {"a read that must see a write through another name",
     [](const Case&, const Usage& usage) { return any_conflict(usage, usage.reads, is_through_older_view); }},
    {"a read that must not see a later write",
     [](const Case&, const Usage& usage) {
       return any_conflict(usage, usage.reads, [](const MemoryAccess& write, const MemoryAccess& read) {
         return read.is_observable && read.step < write.step;
       });
     }},
    {"a result that must see a write through another name",
     [](const Case&, const Usage& usage) {
       return any_conflict(usage, usage.returns, is_through_older_view);
     }},
    {"a result that is a view of an argument",
     [](const Case&, const Usage& usage) {
       return std::ranges::any_of(usage.returns, [&](const MemoryAccess& output) {
         return output.path.view != nullptr && usage.blocks[output.memory].arguments > 0;
       });
     }},
    {"a result that is an unchanged copy",
     [](const Case&, const Usage& usage) {
       return std::ranges::any_of(usage.returns, [&](const MemoryAccess& output) {
         const int maker = usage.blocks[output.memory].maker;
         return maker >= 0 && usage.events[maker].effect == EffectKind::Copies;
       });
     }},
    {"a write after a warm-up call",
     [](const Case& program, const Usage& usage) { return !program.warmup.empty() && writes_to(usage, 0); }},
    {"a write under dynamic shapes",
     [](const Case& program, const Usage& usage) { return program.dynamic && writes_to(usage, 0); }},
});

std::string name_of_op(const Op& op) { return std::string(op.alias_of.empty() ? op.name : op.alias_of); }

}  // namespace

std::string hazard_name(Construct construct) {
  return fmt::format("a program with {}", to_string(construct));
}

Coverage empty_coverage(Dialect dialect) {
  Coverage blank{.hazards = {{kIllegalHazard, 0}}};
  for (const Op& op : op_table()) {
    if (op.in(dialect).calls != 0) blank.ops[name_of_op(op)] = 0;
  }
  for (const char* write : kWriteNames) {
    for (const char* layout : kLayoutNames) blank.writes[write][layout] = 0;
  }
  for (const Hazard& hazard : kHazards) blank.hazards[hazard.name] = 0;
  return blank;
}

Coverage coverage_of(const Case& program, const Reference& reference, selection::UsageTracer& tracer) {
  Coverage coverage;
  if (reference.status != Reference::Status::Defined && reference.status != Reference::Status::Illegal)
    return coverage;
  for (const Statement& statement : program.body) {
    if (is_python_op(statement)) continue;
    if (!statement.op->unmodelled) coverage.ops[name_of_op(*statement.op)] = 1;
    coverage.calls[display_name(statement) + (has_out(statement) ? "(out=)" : "")] = 1;
  }
  if (reference.status == Reference::Status::Illegal) {
    coverage.hazards[kIllegalHazard] = 1;
    return coverage;
  }
  std::optional<Case> straight;
  if (const Constructs constructs = constructs_of(program); !constructs.empty()) {
    for (const Construct construct : constructs) coverage.hazards[hazard_name(construct)] = 1;
    straight = to_straight_line(program, program.dialect.value_or(Dialect::Torch));
    if (straight) straight->warmup.clear();
    if (!straight ||
        evaluate(*straight, program.dialect.value_or(Dialect::Torch)).status != Reference::Status::Defined)
      return coverage;
  }
  const Usage& usage = tracer.trace(straight ? *straight : program, false);
  for (const MemoryAccess& write : usage.writes) {
    const auto effect = static_cast<std::size_t>(usage.events[write.step].effect) -
                        static_cast<std::size_t>(EffectKind::Updates);
    if (write.is_observable && effect < kWriteNames.size())
      coverage.writes[kWriteNames[effect]][kLayoutNames[static_cast<std::size_t>(write.path.layout)]] = 1;
  }
  for (const Hazard& hazard : kHazards) {
    if (hazard.is_in(program, usage)) coverage.hazards[hazard.name] = 1;
  }
  return coverage;
}

}  // namespace conform
