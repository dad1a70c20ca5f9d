#include "fuzz/generator/features.h"

#include <algorithm>
#include <ranges>

#include "engine/ops/pointwise.h"

namespace conform::selection {
namespace {

constexpr std::uint64_t combine(std::uint64_t hash, std::uint64_t part) {
  hash = (hash ^ part) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

constexpr std::uint64_t hash_of(std::string_view text) {
  std::uint64_t hash = 0;
  for (const char letter : text) hash = hash * 131 + static_cast<unsigned char>(letter);
  return hash;
}

std::uint64_t number_of(const Op* op) {
  if (op == nullptr) return 0;
  if (op->unmodelled) return op->unmodelled->custom ? hash_of("custom") : hash_of(op->name);
  return op - op_table().data() + 1;
}

std::uint64_t name_of(const Op* op) {
  return op->unmodelled ? number_of(op) : hash_of(op->alias_of.empty() ? op->name : op->alias_of);
}

constexpr std::uint64_t kFormula = 1;

// Compilers treat all pointwise formulas alike, and treat an alias as the op that it stands for.
std::uint64_t kind_of(const Op* op) {
  if (op == nullptr) return 0;
  return op->formula != nullptr ? kFormula : name_of(op);
}

bool same_value(const Arg& a, const Arg& b) {
  return a.kind == b.kind && a.integer == b.integer && a.real == b.real &&
         std::ranges::equal(a.items, b.items, same_value);
}

bool computes(const Event& event) {
  return event.effect != EffectKind::Views && !changes_tensor(event.effect);
}

bool is_repeat(const Event& earlier, const Event& later) {
  return computes(earlier) && earlier.statement->op == later.statement->op &&
         std::ranges::equal(earlier.statement->args, later.statement->args, same_value);
}

// What a block of memory belongs to. A SharedInput is a block that several arguments lie in.
enum class Place : std::uint8_t { Temporary, Returned, Input, SharedInput };

bool is_input(Place place) { return place == Place::Input || place == Place::SharedInput; }

// Whether the view repeats elements or reads them as another dtype.
bool rereads(LayoutKind layout) { return layout == LayoutKind::Repeating || layout == LayoutKind::Retyped; }

class FeatureFinder {
 public:
  FeatureFinder(const Usage& usage, bool observable, std::vector<Feature>& features)
      : usage_(usage), observable_(observable), features_(features) {}

  void of_illegal(Precondition broken) {
    const Event& event = usage_.events.back();
    const Op* op = event.statement->op;
    const Form form = event.statement->form;
    add("kind", kind_of(op), broken);
    if (broken != Precondition::DType) return;
    // Each op checks its dtypes for itself, while shapes and indices go through shared code.
    const bool mixed = event.dtype != event.other_dtype;
    add("dtype", kind_of(op), category(event.dtype), mixed);
    if (op->formula != nullptr)
      add("promotion", op->formula->result, op->formula->exactness, form, category(event.dtype), mixed);
    if (!mixed && form == Form::Plain) add("op and dtype", name_of(op), category(event.dtype));
  }

  void of_ops(bool dynamic) {
    for (const Event& event : usage_.events) {
      if (!counts(event.is_observable)) continue;
      const Statement& statement = *event.statement;
      const std::uint64_t op = combine(number_of(statement.op), static_cast<int>(statement.form));
      add("op", op, event.is_no_op, dynamic);
    }
  }

  // Vectorized code differs by dtype, and each op has its own handling of a constant that is out of range.
  void of_kernels() {
    for (const Event& event : usage_.events) {
      if (!counts(event.is_observable) || event.effect == EffectKind::Views) continue;
      const Op* op = event.statement->op;
      if (event.is_long) add("long", kind_of(op), event.dtype);
      if (std::ranges::any_of(event.statement->args, [&](const Arg& arg) {
            return arg.is(Arg::Kind::Int) && category(event.dtype) == Category::Integer &&
                   !in_range(event.dtype, arg.integer);
          }))
        add("past the range", name_of(op), event.dtype);
    }
  }

  void of_lowerings() {
    for (const Event& event : usage_.events) {
      if (!counts(event.is_observable)) continue;
      const auto op = number_of(event.statement->op);
      std::uint64_t given = 0;
      for (const Arg& arg : event.statement->args) given = combine(given, static_cast<int>(arg.kind));
      add("dtype of op", op, event.dtype);
      add("layout of op", op, event.layout);
      add("arguments of op", op, given);
    }
  }

  void of_writes() {
    for (const MemoryAccess& write : usage_.writes) {
      if (!counts(write.is_observable)) continue;
      const Event& event = usage_.events[write.step];
      const Path& path = write.path;
      const Place place = place_of(write.memory);
      add("effect", event.effect, path.layout, place);
      if (path.view != nullptr) {
        add("view", kind_of(path.view), path.layout, is_input(place), event.effect == EffectKind::Relayouts);
      }
      // If a compiler replaces a result by its operand, a write to the result corrupts the operand.
      if (const int maker = usage_.blocks[write.memory].maker; maker >= 0) {
        const Event& made = usage_.events[maker];
        add("made", made.effect, made.layout, reads_input(maker));
      }
    }
  }

  void of_reads() {
    for (const MemoryAccess& read : usage_.reads) {
      if (!counts(read.is_observable)) continue;
      const Event& event = usage_.events[read.step];
      add("layout", event.effect, read.path.layout, read.path.layout_changed, read.path.changed_via_alias);
      if (rereads(read.path.layout) && event.effect != EffectKind::Views)
        add("op and layout", kind_of(event.statement->op), read.path.layout);
      const MemoryAccess* before = write_before(read);
      const MemoryAccess* after = write_after(read);
      const Place place = place_of(read.memory);
      if (before != nullptr) {
        const EffectKind earlier = usage_.events[before->step].effect;
        add("read after", earlier, event.effect, place);
        of_paths(*before, read);
      }
      // An in-place op reads its own destination, but that read is not a hazard for the next write.
      if (after != nullptr && !(changes_tensor(event.effect) && event.memory == read.memory))
        of_overwritten(read, before, *after);
    }
  }

  void of_returns(bool dynamic) {
    for (const MemoryAccess& output : usage_.returns) {
      const Place place = place_of(output.memory);
      const Path& path = output.path;
      const bool written = std::ranges::any_of(
          usage_.writes, [&](const MemoryAccess& write) { return write.memory == output.memory; });
      const bool twice = std::ranges::count(usage_.returns, output.memory, &MemoryAccess::memory) > 1;
      if (path.view != nullptr) {
        add("layout", path.layout, path.root_layout, place, written, path.layout_changed,
            path.changed_via_alias);
        add("view", kind_of(path.view), place, written, path.layout_changed,
            path.layout_changed && path.outer != nullptr);
        // With dynamic sizes, the compiler rebuilds a view of an argument in a different way.
        if (dynamic && is_input(place)) add("dynamic view", kind_of(path.view), path.layout);
      }
      if (const MemoryAccess* write = write_before(output)) of_paths(*write, output);
      const int maker = usage_.blocks[output.memory].maker;
      if (maker >= 0 && usage_.events[maker].effect == EffectKind::Copies) {
        add("copy", kind_of(usage_.events[maker].statement->op) == kFormula, reads_input(maker), written);
        add("copy", number_of(usage_.events[maker].statement->op), reads_input(maker), written);
      }
      if (twice) add("twice", path.layout, place, written);
    }
  }

  // A compiler computes equal expressions once, which is wrong if a write comes between or follows.
  void of_repeats() {
    for (int step = 0; step < std::ssize(usage_.events); ++step) {
      const Event& later = usage_.events[step];
      if (!computes(later) || !counts(later.is_observable)) continue;
      int first = 0;
      while (first < step && !is_repeat(usage_.events[first], later)) ++first;
      const Event& earlier = usage_.events[first];
      if (first == step || !counts(earlier.is_observable)) continue;
      EffectKind between = EffectKind::Views;
      for (const MemoryAccess& read : usage_.reads) {
        const MemoryAccess* write = read.step == step ? write_before(read) : nullptr;
        if (write != nullptr && write->step > first) between = usage_.events[write->step].effect;
      }
      add("repeat", later.effect, between, place_of(earlier.memory), place_of(later.memory));
    }
  }

  void of_calls(const Case& program) {
    const bool shared =
        std::ranges::any_of(usage_.blocks, [](const Block& block) { return block.arguments > 1; });
    const bool writes = std::ranges::any_of(usage_.writes, [&](const MemoryAccess& write) {
      return counts(write.is_observable) && is_input(place_of(write.memory));
    });
    if (program.warmup.empty() || !writes) return;
    add("warm-up", usage_.warmup_shares, usage_.warmup_alike, usage_.warmup_same, shared, crosses_,
        program.dynamic);
  }

 private:
  template <class... Parts>
  void add(std::string_view label, Parts... parts) {
    std::uint64_t hash = hash_of(label);
    ((hash = combine(hash, static_cast<std::uint64_t>(parts))), ...);
    features_.push_back(hash);
  }

  bool counts(bool is_observable) const { return is_observable || !observable_; }

  Place place_of(int memory) const {
    const Block& block = usage_.blocks[memory];
    if (block.maker >= 0) return block.returned ? Place::Returned : Place::Temporary;
    return block.arguments > 1 ? Place::SharedInput : Place::Input;
  }

  bool reads_input(int step) const {
    return std::ranges::any_of(usage_.reads, [&](const MemoryAccess& read) {
      return read.step == step && is_input(place_of(read.memory));
    });
  }

  // Whether the order of the write and the read matters.
  bool conflicts(const MemoryAccess& write, const MemoryAccess& read) const {
    return write.memory == read.memory && counts(write.is_observable && (write.changed & read.cells) != 0);
  }

  const MemoryAccess* write_before(const MemoryAccess& read) const {
    for (auto write = usage_.writes.rbegin(); write != usage_.writes.rend(); ++write) {
      if (write->step < read.step && conflicts(*write, read)) return &*write;
    }
    return nullptr;
  }

  const MemoryAccess* write_after(const MemoryAccess& read) const {
    const auto write = std::ranges::find_if(usage_.writes, [&](const MemoryAccess& other) {
      return other.step > read.step && conflicts(other, read);
    });
    return write == usage_.writes.end() ? nullptr : &*write;
  }

  // A read that has to see a write through another view.
  void of_paths(const MemoryAccess& write, const MemoryAccess& read) {
    const bool crosses = write.path.root != read.path.root;
    crosses_ = crosses_ || crosses;
    if (!crosses && write.path.step == read.path.step) return;
    const bool stale = read.path.step < write.step;
    const bool returned = read.step == std::ssize(usage_.events);
    add("paths", write.path.layout, read.path.layout, is_input(place_of(read.memory)), stale);
    if (crosses)
      add("arguments", write.path.root_layout, read.path.root_layout, read.path.view != nullptr, returned);
  }

  // A read that must not see a later write.
  void of_overwritten(const MemoryAccess& read, const MemoryAccess* before, const MemoryAccess& after) {
    const Event& reader = usage_.events[read.step];
    const Event& writer = usage_.events[after.step];
    const bool input = is_input(place_of(read.memory));
    const bool feeds = (writer.sources >> (read.step & 63) & 1U) != 0;
    const bool escapes = place_of(reader.memory) != Place::Temporary;
    crosses_ = crosses_ || after.path.root != read.path.root;
    add("read before", reader.effect, writer.effect, feeds, escapes, input);
    add("paths before", reader.effect, read.path.layout, feeds, escapes, input);
    if (before == nullptr) return;
    const EffectKind earlier = usage_.events[before->step].effect;
    add("between", earlier, reader.effect, feeds, input);
  }

  const Usage& usage_;
  bool observable_;
  std::vector<Feature>& features_;
  bool crosses_ = false;  // A write through one argument affects a read through another.
};

void drop_repeats(std::vector<Feature>& features) {
  std::ranges::sort(features);
  features.erase(std::unique(features.begin(), features.end()), features.end());
}

}  // namespace

void find_features(const Case& program, const Reference& reference, const Usage& usage, bool observable,
                   std::vector<Feature>& features) {
  features.clear();
  FeatureFinder finder(usage, observable, features);
  if (reference.status == Reference::Status::Illegal) return finder.of_illegal(reference.broken);
  finder.of_ops(program.dynamic);
  finder.of_kernels();
  finder.of_writes();
  finder.of_reads();
  finder.of_returns(program.dynamic);
  finder.of_repeats();
  finder.of_calls(program);
  drop_repeats(features);
}

void add_lowering_features(const Usage& usage, bool observable, std::vector<Feature>& features) {
  FeatureFinder(usage, observable, features).of_lowerings();
  drop_repeats(features);
}

}  // namespace conform::selection
