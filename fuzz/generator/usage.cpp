#include "fuzz/generator/usage.h"

#include <algorithm>
#include <ranges>

#include "engine/tensor/errors.h"

namespace conform::selection {
namespace {

constexpr std::int64_t kVectorLength = 16;

constexpr std::uint64_t bit(std::int64_t number) { return std::uint64_t{1} << (number & 63); }

// `grain` is the dtype that the block's cells are counted in.
template <class Wanted>
Cells cells_of(const Layout& layout, DType grain, Wanted wanted) {
  const std::int64_t size = byte_size(layout.dtype);
  const std::int64_t cell = byte_size(grain);
  Cells cells = 0;
  std::size_t element = 0;
  for_each_offset(layout.shape, layout.strides, layout.offset, [&](std::int64_t at) {
    if (!wanted(element++)) return;
    if (size == cell) {
      cells |= bit(at);
    } else {
      for (std::int64_t byte = 0; byte < size; byte += cell) cells |= bit((at * size + byte) / cell);
    }
  });
  return cells;
}

// A hash that doesn't depend on the order of the elements.
std::uint64_t unordered_digest(const Array& array) {
  std::uint64_t sum = 0;
  for (const Number number : array.data) {
    const std::uint64_t bits = static_cast<std::uint64_t>(number.integer()) * 0x9e3779b97f4a7c15;
    sum += (bits ^ (bits >> 32)) * 0xbf58476d1ce4e5b9;
  }
  return sum;
}

EffectKind kind_of_write(const Statement& statement, const Effect& effect, const Layout& destination,
                         bool reads_others) {
  const Op& op = *statement.op;
  if (has_out(statement)) return EffectKind::Outputs;
  if (statement.args[op.destination].is(Arg::Kind::List)) return EffectKind::Batches;
  if (!effect.touched.empty()) return EffectKind::Scatters;
  if (effect.layout.numel() < destination.numel()) return EffectKind::Patches;
  if (op.has(kOverwrites)) return reads_others ? EffectKind::Assigns : EffectKind::Fills;
  return op.has(kPointwise) ? EffectKind::Updates : EffectKind::Rewrites;
}

}  // namespace

const Usage& UsageTracer::trace(const Case& program, bool illegal) {
  enter(program);
  for (const Statement& statement : program.body) {
    if (illegal && &statement == &program.body.back()) {
      begin_event(statement);
      return usage_;
    }
    run(statement);
  }
  for (const NameId name : program.returns) {
    usage_.returns.push_back(access_of(name, machine_.tensor(name)));
    usage_.returns.back().step = static_cast<int>(usage_.events.size());
  }
  mark_observable();
  return usage_;
}

void UsageTracer::enter(const Case& program) {
  usage_.events.clear();
  usage_.reads.clear();
  usage_.writes.clear();
  usage_.returns.clear();
  usage_.blocks.clear();
  paths_.assign(program.names.size(), {});
  machine_.reset();
  machine_.prepare_for(program);
  for (const Input& input : program.inputs) {
    machine_.bind_input(input.name, input.value);
    usage_.blocks.push_back({.dtype = input.value.dtype, .needed = ~Cells{0}});
  }
  for (const Statement& view : program.setup) {
    machine_.prepare(view);
    machine_.commit(view);
  }
  compare_warmup(program);
  // The warm-up's writes decide whether the call is defined, so the warm-up has to run too.
  for (const std::vector<NameId>& call : program.warmup) {
    Interpreter::Scope caller = machine_.enter(program.args, call);
    for (const Statement& statement : program.body) {
      machine_.prepare(statement);
      machine_.commit(statement);
    }
    machine_.leave(std::move(caller));
  }
  machine_.enter(program.args, program.args);
  for (const NameId name : program.args) {
    const TensorInfo& info = machine_.tensor(name);
    if (info.memory >= std::ssize(usage_.blocks)) usage_.blocks.resize(info.memory + 1);
    ++usage_.blocks[info.memory].arguments;
    const LayoutKind layout = layout_kind_of(info);
    const LayoutKind root = layout == LayoutKind::Reshaped ? LayoutKind::Base : layout;
    paths_[name] = {.layout = root, .root_layout = root, .root = name};
  }
}

void UsageTracer::compare_warmup(const Case& program) {
  usage_.warmup_shares = false;
  usage_.warmup_alike = usage_.warmup_same = true;
  for (const std::vector<NameId>& call : program.warmup) {
    usage_.warmup_same = usage_.warmup_same && call == program.args;
    for (std::size_t i = 0; i < call.size(); ++i) {
      const TensorInfo& early = machine_.tensor(call[i]);
      const Layout& late = machine_.tensor(program.args[i]).layout;
      usage_.warmup_alike =
          usage_.warmup_alike && early.layout.shape == late.shape && early.layout.strides == late.strides;
      for (std::size_t k = 0; k < i; ++k)
        usage_.warmup_shares = usage_.warmup_shares || machine_.tensor(call[k]).memory == early.memory;
    }
  }
}

Event& UsageTracer::begin_event(const Statement& statement) {
  Event& event = usage_.events.emplace_back(Event{&statement});
  bool first = true;
  for_each_name(statement.args, [&](const Arg& arg) {
    const Layout& layout = machine_.tensor(arg.name()).layout;
    event.other_dtype = layout.dtype;
    if (!std::exchange(first, false)) return;
    event.dtype = layout.dtype;
    event.is_long = layout.numel() >= kVectorLength && std::ranges::max(layout.shape) >= kVectorLength;
    event.layout = paths_[arg.name()].layout;
  });
  return event;
}

void UsageTracer::run(const Statement& statement) {
  Event& event = begin_event(statement);
  const Outcome& outcome = machine_.prepare(statement);
  if (outcome.effects.empty()) return machine_.commit(statement);
  const Effect& effect = outcome.effects.front();
  const bool fresh = effect.kind == Effect::Kind::Fresh;
  const Path source = fresh ? Path() : paths_[effect.tensor];
  const Layout before = fresh ? Layout() : machine_.tensor(effect.tensor).layout;
  const std::size_t old_writes = usage_.writes.size();
  for (const Effect& write : outcome.effects) {
    if (write.kind == Effect::Kind::Write || write.kind == Effect::Kind::Rebind) note_write(write);
  }

  step_.reads.clear();
  step_.writes.clear();
  step_.products.clear();
  step_.rebound.clear();
  machine_.commit(statement, &step_);
  bool reads_others = false;
  bool shuffles = false;
  for (const Access& read : step_.reads) {
    // A partial write loads its destination only to keep the rest of it.
    if (!fresh && read.name == effect.tensor && statement.op->has(kOverwrites)) continue;
    reads_others = true;
    usage_.reads.push_back(access_of(read.name, read.info));
    event.sources |= usage_.blocks[read.info.memory].sources;
    if (!fresh || read.info.layout.shape != effect.value.shape ||
        read.info.layout.dtype != effect.value.dtype)
      continue;
    const Array operand = machine_.load(read.info);
    event.is_no_op = event.is_no_op || operand.data == effect.value.data;
    shuffles = shuffles || unordered_digest(operand) == unordered_digest(effect.value);
  }

  if (fresh) {
    const std::vector<Number>& data = effect.value.data;
    event.is_uniform = data.size() > 1 && std::ranges::count(data, data.front()) == std::ssize(data);
    event.is_no_op = event.is_no_op && !event.is_uniform;
    event.effect = !reads_others                                             ? EffectKind::Makes
                   : event.is_no_op                                          ? EffectKind::Copies
                   : statement.op->has(kPointwise)                           ? EffectKind::Maps
                   : shuffles                                                ? EffectKind::Shuffles
                   : step_.reads[0].info.layout.shape == effect.layout.shape ? EffectKind::Mixes
                                                                             : EffectKind::Computes;
  } else if (usage_.writes.size() > old_writes) {
    event.effect = kind_of_write(statement, effect, before, reads_others);
    event.is_no_op = usage_.writes[old_writes].changed == 0;
  } else {
    event.effect = effect.kind == Effect::Kind::Relayout ? EffectKind::Relayouts : EffectKind::Views;
    event.is_no_op = step_.products.front().info.layout == before;
  }
  event.memory = step_.products.front().info.memory;
  event.results = static_cast<int>(step_.products.size());
  for (const Product& product : step_.products) note_product(event, product, source, before);
}

void UsageTracer::note_write(const Effect& effect) {
  TensorInfo region = machine_.tensor(effect.tensor);
  if (effect.kind == Effect::Kind::Write) region.layout = effect.layout;
  MemoryAccess& write = usage_.writes.emplace_back(access_of(effect.tensor, region, effect.touched));
  write.changed = write.cells;
  if (effect.kind != Effect::Kind::Write) return;
  try {
    const Array old = machine_.load(region);
    write.changed &= cells_of(region.layout, usage_.blocks[region.memory].dtype,
                              [&](std::size_t i) { return old.data[i] != effect.value.data[i]; });
  } catch (const Undefined&) {
    return;  // The old contents are not valid bools, so every written cell counts as changed.
  }
}

void UsageTracer::note_product(const Event& event, const Product& product, const Path& source,
                               const Layout& before) {
  const int step = static_cast<int>(usage_.events.size()) - 1;
  const TensorInfo& info = product.info;
  Path path = source;
  if (product.kind == Effect::Kind::Fresh || product.kind == Effect::Kind::Rebind) {
    usage_.blocks.resize(info.memory + 1);
    usage_.blocks.back() = {.maker = step, .dtype = info.layout.dtype};
    path = {.root = product.name};
  } else if (product.kind == Effect::Kind::Write) {
    if (event.effect == EffectKind::Batches || event.statement->op->unmodelled) path = paths_[product.name];
  } else {
    path.layout = info.layout != before               ? layout_kind_of(info)
                  : source.layout == LayoutKind::Base ? LayoutKind::Alias
                                                      : source.layout;
    path.outer = std::exchange(path.view, event.statement->op);
    path.step = step;
    path.layout_changed = product.kind == Effect::Kind::Relayout;
    path.changed_via_alias = false;
  }
  if (event.effect != EffectKind::Views) usage_.blocks[info.memory].sources |= event.sources | bit(step);
  if (product.name != kNoName) paths_[product.name] = path;
  if (event.effect != EffectKind::Relayouts) return;
  usage_.writes.push_back(
      {.step = step, .memory = info.memory, .path = source, .is_observable = !event.is_no_op});
  for (const Access& other : step_.rebound) {
    if (other.info.object != info.object) continue;
    paths_[other.name] = path;
    paths_[other.name].changed_via_alias =
        other.name != product.name && other.name != event.statement->args[0].name();
  }
}

MemoryAccess UsageTracer::access_of(NameId name, const TensorInfo& info,
                                    const std::vector<std::uint8_t>& only) const {
  return {.step = static_cast<int>(usage_.events.size()) - 1,
          .memory = info.memory,
          .path = paths_[name],
          .cells = cells_of(info.layout, usage_.blocks[info.memory].dtype,
                            [&](std::size_t i) { return only.empty() || only[i] != 0; })};
}

LayoutKind UsageTracer::layout_kind_of(const TensorInfo& info) const {
  const Layout& layout = info.layout;
  if (layout.dtype != usage_.blocks[info.memory].dtype) return LayoutKind::Retyped;
  if (!is_dense(layout)) return self_overlaps(layout) ? LayoutKind::Repeating : LayoutKind::Gapped;
  if (layout.offset > 0) return LayoutKind::Offset;
  if (layout.numel() * byte_size(layout.dtype) < info.memory_bytes) return LayoutKind::Prefix;
  return is_contiguous(layout) ? LayoutKind::Reshaped : LayoutKind::Permuted;
}

// Works backwards from what the caller sees, which is the whole of each input and the returned tensors.
void UsageTracer::mark_observable() {
  const auto need = [&](const MemoryAccess& read) {
    usage_.blocks[read.memory].needed |= read.cells;
    if (read.path.step >= 0) usage_.events[read.path.step].is_observable = true;
  };
  for (const MemoryAccess& output : usage_.returns) {
    usage_.blocks[output.memory].returned = true;
    need(output);
  }
  auto read = usage_.reads.rbegin();
  auto write = usage_.writes.rbegin();
  for (int step = static_cast<int>(usage_.events.size()) - 1; step >= 0; --step) {
    Event& event = usage_.events[step];
    for (int memory = event.memory;
         memory < event.memory + event.results && memory < std::ssize(usage_.blocks); ++memory) {
      const Block& block = usage_.blocks[memory];
      event.is_observable =
          event.is_observable || (block.maker == step && (block.needed != 0 || block.returned));
    }
    for (; write != usage_.writes.rend() && write->step == step; ++write) {
      Block& block = usage_.blocks[write->memory];
      const bool seen =
          event.effect == EffectKind::Relayouts ? block.needed != 0 : (block.needed & write->cells) != 0;
      event.is_observable = event.is_observable || seen;
      write->is_observable = event.effect == EffectKind::Relayouts ? write->is_observable && seen
                                                                   : (block.needed & write->changed) != 0;
      if (seen && write->path.step >= 0) usage_.events[write->path.step].is_observable = true;
      block.needed &= ~write->cells;
    }
    for (; read != usage_.reads.rend() && read->step == step; ++read) {
      read->is_observable = event.is_observable && !event.is_uniform;
      if (read->is_observable) need(*read);
    }
  }
}

}  // namespace conform::selection
