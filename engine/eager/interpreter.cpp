#include "engine/eager/interpreter.h"

#include <exception>
#include <utility>

#include "engine/eager/analysis.h"
#include "engine/eager/numbers.h"
#include "engine/eager/unmodelled.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

// No op of the table accepts a lazily conjugated or negated tensor, or complex128.
bool needs_framework(const TensorInfo& tensor) {
  return tensor.signs.any() || tensor.layout.dtype == DType::Complex128;
}

// Applying the same signs twice restores the array.
void apply_signs(LazySigns signs, Array& array) {
  for (Number& number : array.data) {
    if (is_float(array.dtype) && signs.negated) number = Number::of_real(-number.real());
    if (!is_complex(array.dtype)) continue;
    const Complex value = signs.conjugated ? std::conj(number.complex()) : number.complex();
    number = Number::of_complex(signs.negated ? -value : value);
  }
}

}  // namespace

Interpreter::Interpreter(Dialect dialect, Rounding rounding) : dialect_(dialect), rounding_(rounding) {
  objects_.reserve(32);
  blocks_.reserve(16);
}

void Interpreter::prepare_for(const Case& program) {
  framework_ = program.framework.get();
  falls_back_ = framework_ != nullptr;
  settings_ = program.settings;
  rounding_.exact_casts = settings_.exact_casts;
  leaves_.clear();
  for (const Input& input : program.inputs) {
    if (input.requires_grad) leaves_.push_back(input.name);
  }
}

void Interpreter::set_context(const Context& context) {
  context_ = context;
  if (context.caches_casts) return;
  for (auto& entry : cached_casts_) entry.second = CachedCast::None;
}

void Interpreter::reset() {
  context_ = {};
  cached_casts_.clear();
  draws_.clear();
  in_function_ = has_framework_tensor_ = false;
  scope_.clear();
  scope_is_new_ = true;
  objects_.clear();
  blocks_used_ = 0;
}

void Interpreter::bind_input(NameId name, const Array& value) {
  TensorInfo info = allocate(contiguous_layout(value.dtype, value.shape), value, true);
  info.intermediate = false;
  if (!in_function_ && std::ranges::count(leaves_, name) > 0) cached_casts_[info.memory] = CachedCast::None;
  bind(name, add_object(info));
}

const Outcome& Interpreter::prepare(const Statement& statement) {
  reads_ = 0;
  ++rounding_.seed;  // Identical statements must get different jitter.
  if (context_.outer_blocks && adds_hook(statement))
    throw Undefined("a hook that is added in a recomputed region");
  if (is_python_op(statement)) return outcome_ = run_python(statement, *this);
  Reliability reliability = Reliability::Exact;
  if (takes_numbers(statement)) {
    prepare_op(with_constants(statement, *this, reliability));
  } else {
    prepare_op(statement);
  }
  check_bools();
  check_recomputable();
  if (context_.caches_casts) check_cached_casts(statement);
  if (reliability == Reliability::Exact) return outcome_;
  for (Effect& effect : outcome_.effects)
    effect.value.reliability = least_reliable(
        effect.value.reliability, is_integral(effect.value.dtype) ? Reliability::Unreliable : reliability);
  return outcome_;
}

std::int64_t Interpreter::elements_read() const {
  std::int64_t elements = 0;
  for (std::size_t i = 0; i < reads_; ++i) elements += std::ssize(loaded_[i].value.data);
  return elements;
}

void Interpreter::prepare_op(const Statement& statement) {
  if (must_ask(statement)) return ask(statement);
  const auto is_castable = [&](NameId name) {
    return (kHalves | DTypeSet{DType::Float32}).has(tensor(name).layout.dtype);
  };
  if (context_.autocast && role_of(statement, dialect_) == Role::Pure &&
      std::ranges::any_of(operands_of(statement), is_castable))
    return prepare_under_autocast(statement);
  prepare_from_table(statement);
}

// Only the framework knows which ops autocast affects. If it leaves the results' dtypes as they are, the
// table's outcome is kept, because that knows which values are exact.
void Interpreter::prepare_under_autocast(const Statement& statement) {
  if (framework_ == nullptr) throw Unsupported("the engine has no model of autocast");
  std::exception_ptr rejection;
  try {
    prepare_from_table(statement);
  } catch (const Illegal&) {
    rejection = std::current_exception();
  }
  const Outcome uncast = outcome_;
  try {
    ask(statement);
  } catch (const EngineError&) {
    if (rejection) std::rethrow_exception(rejection);
    throw;
  }
  const auto dtype = [](const Effect& effect) { return effect.layout.dtype; };
  if (!rejection && std::ranges::equal(uncast.effects, outcome_.effects, {}, dtype, dtype)) outcome_ = uncast;
}

// Eager mode would do such a write again in backward, and a compiler need not.
void Interpreter::check_recomputable() const {
  if (!context_.outer_blocks) return;
  for (const Effect& effect : outcome_.effects) {
    if (mutates_tensor(effect.kind) && tensor(effect.tensor).memory < *context_.outer_blocks)
      throw Undefined("a write from a recomputed region to a tensor outside it");
  }
}

// Eager mode casts a leaf once, and reuses the result until the outermost autocast block ends.
void Interpreter::check_cached_casts(const Statement& statement) {
  const CachedCast use = context_.no_grad ? CachedCast::WithoutGradient : CachedCast::WithGradient;
  const bool may_cast = context_.autocast && role_of(statement, dialect_) == Role::Pure;
  for (const NameId name : may_cast ? operands_of(statement) : std::vector<NameId>()) {
    const auto cast = cached_casts_.find(tensor(name).memory);
    if (cast == cached_casts_.end()) continue;
    if (cast->second != CachedCast::None && cast->second != use)
      throw Undefined("a leaf whose cached cast autocast reuses after a write or a change of no_grad");
    cast->second = use;
  }
  for (const Effect& effect : outcome_.effects) {
    if (!mutates_tensor(effect.kind)) continue;
    const auto cast = cached_casts_.find(tensor(effect.tensor).memory);
    if (cast != cached_casts_.end() && cast->second != CachedCast::None) cast->second = CachedCast::Stale;
  }
}

void Interpreter::prepare_from_table(const Statement& statement) {
  if (!falls_back_) return apply(statement, dialect_, *this, outcome_);
  try {
    apply(statement, dialect_, *this, outcome_);
  } catch (const Unsupported& unmodelled) {
    try {
      ask(statement);
    } catch (const EngineError&) {
      throw Unsupported(unmodelled.what());
    }
    outcome_.guesses_layout = true;
  }
}

// A compiler may copy a write through a view back to its bool base, which preserves only 0 and 1.
void Interpreter::check_bools() const {
  for (const Effect& effect : outcome_.effects) {
    if (effect.kind != Effect::Kind::Write || !blocks_[tensor(effect.tensor).memory].holds_bools) continue;
    const auto is_bool = [&](Number number) {
      return number.integer() == 0 || (number.integer() == 1 && is_integral(effect.layout.dtype));
    };
    if (!std::ranges::all_of(effect.value.data, is_bool)) throw Undefined("a bool byte other than 0 and 1");
  }
}

bool Interpreter::must_ask(const Statement& statement) const {
  return statement.op->unmodelled ||
         (has_framework_tensor_ && std::ranges::any_of(operands_of(statement), [&](NameId name) {
            return needs_framework(tensor(name));
          }));
}

void Interpreter::ask(const Statement& statement) {
  if (statement.op->unmodelled && statement.op->unmodelled->custom) {
    outcome_ = run_custom_op(statement, *this, framework_);
  } else if (framework_ != nullptr) {
    outcome_ = ask_framework(statement, *this, *framework_);
  } else {
    throw Unsupported("the engine has no model of it");
  }
  const auto computes = [](const Effect& effect) {
    return effect.kind == Effect::Kind::Fresh || effect.kind == Effect::Kind::Write;
  };
  if (std::ranges::none_of(outcome_.effects, computes)) return;
  for_each_name(statement.args, [&](const Arg& arg) { read(arg.name()); });
}

void Interpreter::commit(const Statement& statement, Step* step) {
  if (!outcome_.draw.empty()) draws_.push_back(outcome_.draw);
  if (step != nullptr) {
    for (std::size_t i = 0; i < reads_; ++i)
      step->reads.push_back({loaded_[i].name, tensor(loaded_[i].name)});
  }
  // A result may take an operand's name, so no name is bound until every effect is done.
  const std::size_t count = outcome_.effects.size();
  const std::size_t first = scope_.size();
  for (std::size_t i = 0; i < count; ++i) {
    const Effect& effect = outcome_.effects[i];
    const int object = perform(effect);
    scope_.push_back(object);
    if (step == nullptr) continue;
    if (effect.kind == Effect::Kind::Write) {
      Access& write = step->writes.emplace_back(Access{effect.tensor, objects_[object], effect.touched});
      write.info.layout = effect.layout;
    }
    const bool changes = mutates_tensor(effect.kind);
    const NameId name = i < statement.results.size() ? statement.results[i]
                        : changes                    ? effect.tensor
                                                     : outcome_.rebinds;
    Product& product = step->products.emplace_back(Product{effect.kind, name, objects_[object]});
    try {
      product.value = load(product.info);
    } catch (const Undefined&) {  // A bool view of bytes other than 0 and 1 is undefined only when read.
      product.value = {product.info.layout.dtype, product.info.layout.shape,
                       std::vector<Number>(product.info.layout.numel()), Reliability::Uninitialized};
    }
  }
  if (count == 1) {
    const int object = scope_.back();
    scope_.pop_back();
    if (outcome_.rebinds != kNoName) bind(outcome_.rebinds, object);
    if (!statement.results.empty()) bind(statement.results[0], object);
  } else {
    const Scope made(scope_.begin() + static_cast<std::ptrdiff_t>(first), scope_.end());
    scope_.resize(first);
    for (std::size_t i = 0; i < statement.results.size(); ++i) bind(statement.results[i], made[i]);
  }
  if (step != nullptr) note_rebound(statement, *step);
}

void Interpreter::note_rebound(const Statement& statement, Step& step) {
  for (NameId name = 0; name < std::ssize(scope_); ++name) {
    const auto changes_layout_of = [&](const Product& product) {
      return (product.kind == Effect::Kind::Relayout || product.kind == Effect::Kind::Rebind) &&
             product.info.object == scope_[name];
    };
    const bool assigned = name == outcome_.rebinds || std::ranges::count(statement.results, name) > 0;
    if (scope_[name] >= 0 &&
        (scope_is_new_ || assigned || std::ranges::any_of(step.products, changes_layout_of)))
      step.rebound.push_back({name, tensor(name)});
  }
  step.opens_scope = std::exchange(scope_is_new_, false);
}

int Interpreter::perform(const Effect& effect) {
  if (effect.kind == Effect::Kind::Fresh)
    return add_object(allocate(effect.layout, effect.value, effect.order_known));
  const int object = scope_[effect.tensor];
  switch (effect.kind) {
    case Effect::Kind::View: {
      TensorInfo view = objects_[object];
      view.layout = effect.layout;
      view.signs = effect.signs;
      return add_object(view);
    }
    case Effect::Kind::Write:
      if (objects_[object].signs.any()) {
        Array raw = effect.value;
        apply_signs(objects_[object].signs, raw);
        store(objects_[object].memory, effect.layout, raw, effect.touched);
      } else {
        store(objects_[object].memory, effect.layout, effect.value, effect.touched);
      }
      break;
    case Effect::Kind::Relayout: {
      TensorInfo& changed = objects_[object] = tensor(effect.source);
      changed.object = object;
      changed.layout = effect.layout;
      const std::int64_t bytes = changed.layout.numel() == 0 ? 0 : byte_span(changed.layout).second;
      if (bytes <= changed.memory_bytes) break;
      blocks_[changed.memory].storage.grow(bytes);
      for (TensorInfo& other : objects_) {
        if (other.memory == changed.memory) other.memory_bytes = bytes;
      }
      break;
    }
    case Effect::Kind::Rebind:
      blocks_[objects_[object].memory].invalidated = effect.invalidates_old_block;
      objects_[object] = allocate(effect.layout, effect.value, effect.order_known);
      objects_[object].object = object;
      break;
    default:
      break;
  }
  return object;
}

Interpreter::Scope Interpreter::enter(const std::vector<NameId>& parameters,
                                      const std::vector<NameId>& arguments) {
  Scope caller = std::exchange(scope_, {});
  scope_.reserve(48);
  scope_is_new_ = true;
  for (std::size_t i = 0; i < parameters.size(); ++i) bind(parameters[i], caller[arguments[i]]);
  // A tensor that an earlier call created is not an intermediate of this call.
  for (TensorInfo& object : objects_) object.intermediate = false;
  if (!std::exchange(in_function_, true))
    context_ = {.autocast = settings_.autocast, .caches_casts = settings_.autocast.has_value()};
  return caller;
}

void Interpreter::leave(Scope caller, const std::vector<NameId>& kept) {
  const Scope function = std::exchange(scope_, std::move(caller));
  for (const NameId name : kept) bind(name, function[name]);
  scope_is_new_ = true;
  in_function_ = false;
  set_context({});
}

namespace {

[[noreturn]] void use_of_invalidated_memory() {
  throw Undefined("memory that a retyping write may have reused");
}

}  // namespace

Array Interpreter::load(const TensorInfo& tensor) const {
  Array array;
  load(tensor, array);
  return array;
}

void Interpreter::load(const TensorInfo& tensor, Array& array) const {
  const Block& block = blocks_[tensor.memory];
  if (block.invalidated) use_of_invalidated_memory();
  const Layout& layout = tensor.layout;
  block.storage.load(layout, array);
  if (tensor.signs.any()) return apply_signs(tensor.signs, array);
  if (block.wide.empty() || !is_float(layout.dtype)) return;

  // An unrounded value is valid only while the stored bytes still equal its rounded value.
  Number* next = array.data.data();
  for_each_offset(layout.shape, layout.strides, layout.offset, [&](std::int64_t at) {
    const auto slot = static_cast<std::size_t>(at * byte_size(layout.dtype) / 2);
    if (slot < block.wide.size() && next->real() != 0 &&
        round_to(layout.dtype, block.wide[slot]) == next->real()) {
      *next = Number::of_real(block.wide[slot]);
    }
    ++next;
  });
}

void Interpreter::store(int memory, const Layout& layout, const Array& value,
                        std::span<const std::uint8_t> only) {
  Block& block = blocks_[memory];
  block.storage.store(layout, value, only);
  if (rounding_.mode != Rounding::Mode::Wide || !is_float(layout.dtype)) return;
  block.wide.resize(block.storage.bytes() / 2);
  const Number* next = value.data.data();
  for_each_offset(layout.shape, layout.strides, layout.offset,
                  [&](std::int64_t at) { block.wide[at * byte_size(layout.dtype) / 2] = (next++)->real(); });
}

Observation Interpreter::observe(const std::vector<int>& inputs, const std::vector<int>& outputs) const {
  Observation seen{.end = Observation::End::Returned};
  const auto show = [&](int object, std::vector<Array>& arrays) {
    const Reliability reliability = arrays.emplace_back(load(objects_[object])).reliability;
    if (is_unspecified(reliability)) throw Undefined(std::string(to_string(reliability)));
  };
  seen.inputs.reserve(inputs.size());
  seen.outputs.reserve(outputs.size());
  seen.output_strides.reserve(outputs.size());
  for (int object : inputs) show(object, seen.inputs);
  for (int object : outputs) {
    show(object, seen.outputs);
    seen.output_strides.push_back(objects_[object].layout.strides);
  }
  seen.find_aliases([&](Observed tensor) -> const TensorInfo& {
    return objects_[(tensor.is_input() ? inputs : outputs)[tensor.index]];
  });
  return seen;
}

const TensorInfo& Interpreter::info(NameId name) {
  const TensorInfo& info = tensor(name);
  if (is_invalidated(info.memory)) use_of_invalidated_memory();
  return info;
}

const Array& Interpreter::read(NameId name) {
  for (std::size_t i = 0; i < reads_; ++i) {
    if (loaded_[i].name == name) return loaded_[i].value;
  }
  if (reads_ == loaded_.size()) loaded_.emplace_back();
  Loaded& loaded = loaded_[reads_];
  load(tensor(name), loaded.value);
  loaded.name = name;
  ++reads_;
  return loaded.value;
}

void Interpreter::bind(NameId name, int object) {
  if (static_cast<std::size_t>(name) >= scope_.size()) scope_.resize(name + 1, -1);
  scope_[name] = object;
}

int Interpreter::add_object(TensorInfo info) {
  has_framework_tensor_ |= needs_framework(info);
  info.object = static_cast<int>(objects_.size());
  objects_.push_back(info);
  return info.object;
}

TensorInfo Interpreter::allocate(const Layout& layout, const Array& value, bool order_known) {
  const int memory = blocks_used_++;
  const std::int64_t bytes = layout.numel() == 0 ? 0 : byte_span(layout).second;
  if (memory == std::ssize(blocks_)) blocks_.emplace_back();
  Block& block = blocks_[memory];
  block.storage.reset(bytes);
  block.invalidated = false;
  block.holds_bools = layout.dtype == DType::Bool;
  block.wide.clear();
  store(memory, layout, value, {});
  return {layout, memory, bytes, 0, in_function_, order_known};
}

}  // namespace conform
