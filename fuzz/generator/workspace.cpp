#include "fuzz/generator/workspace.h"

#include <algorithm>
#include <cmath>

#include "engine/eager/analysis.h"
#include "engine/tensor/errors.h"
#include "fuzz/generator/kernel_name.h"

namespace conform {
namespace {

// These are in alphabetical order, because inputs are sorted by name. A repro calls its function f, and l and
// o look like digits.
constexpr std::string_view kInputNames = "abcdeghijkmnpqruvwxy";

}  // namespace

void Workspace::reset(const Policy& policy, std::shared_ptr<Framework> framework) {
  policy_ = policy;
  machine_.reset();
  machine_.enter({}, {});
  machine_.set_framework(framework.get());
  program_ = {.dynamic = policy.dynamic,
              .threads = policy.stress.threads,
              .dialect = dialect_,
              .framework = std::move(framework)};
  program_.names.reserve(2 * policy.statements + 4);
  program_.inputs.reserve(6);
  program_.body.reserve(policy.statements + 2);
  variables_.clear();
  input_objects_.clear();
  argument_objects_.clear();
  read_memories_.clear();
  written_memories_.clear();
  risks_ = 0;
  last_written_ = -1;
  temporaries_ = setups_ = 0;
}

bool Workspace::is_argument_object(NameId name) const {
  return std::ranges::count(argument_objects_, info(name).object) > 0;
}

const Workspace::Variable& Workspace::variable(NameId name) const {
  return *std::ranges::find(variables_, name, &Variable::name);
}

bool Workspace::is_likely_refused(const Statement& statement, Role role, NameId destination) const {
  if (dialect_ == Dialect::Paddle) return statement.spelling != Spelling::Subscript && has_views(destination);
  // A tracer recognizes an argument under its own name, but not in the result of an op that returned it
  // unchanged. However, it never lets an op choose new strides for an argument, under any name.
  return role == Role::Metadata && (statement.op->has(kDependsOnStrides) ? is_argument_object(destination)
                                                                         : variable(destination).argument);
}

bool Workspace::is_likely_refused(const Statement& statement, const Effect& change) const {
  const TensorInfo& changed = info(change.tensor);
  const Role role = !statement.op->unmodelled            ? role_of(statement, dialect_)
                    : change.kind == Effect::Kind::Write ? Role::Write
                                                         : Role::Metadata;
  return (has_out(statement) && !(is_contiguous(changed.layout) && changed.order_known)) ||
         is_likely_refused(statement, role, change.tensor);
}

bool Workspace::has_views(NameId name) const {
  return std::ranges::any_of(variables_, [&](const Variable& other) {
    return info(other.name).memory == info(name).memory &&
           (other.viewed || info(other.name).object != info(name).object);
  });
}

std::optional<Array> Workspace::value(NameId name) const {
  try {
    Array array = machine_.load(info(name));
    if (!is_unreliable(array.reliability)) return array;
    return std::nullopt;
  } catch (const Undefined&) {
    return std::nullopt;
  }
}

bool Workspace::is_unchanged_input(std::size_t index) const {
  const Input& input = program_.inputs[index];
  const TensorInfo& now = info(input.name);
  return now.object == input_objects_[index].object && now.memory == input_objects_[index].memory &&
         is_usable(input.name) && now.layout == contiguous_layout(input.value.dtype, input.value.shape);
}

NameId Workspace::add_name(char letter, int& counter) {
  program_.names.push_back(letter + std::to_string(++counter));
  return static_cast<NameId>(program_.names.size()) - 1;
}

NameId Workspace::add_input(Array value, bool hidden) {
  if (program_.inputs.size() == kInputNames.size()) return kNoName;
  const auto name = static_cast<NameId>(program_.names.size());
  program_.names.emplace_back(1, kInputNames[program_.inputs.size()]);
  machine_.bind_input(name, value);
  program_.inputs.push_back({name, std::move(value)});
  input_objects_.push_back({info(name).object, info(name).memory});
  if (!hidden) {
    variables_.push_back({.name = name, .argument = true});
    argument_objects_.push_back(info(name).object);
  }
  return name;
}

NameId Workspace::add_helper(Array value) {
  const NameId name = add_input(std::move(value));
  if (name != kNoName) variables_.back().helper = true;
  return name;
}

NameId Workspace::add_setup(Statement view) {
  const Outcome* outcome = policy_.plain_arguments ? nullptr : check_any_op(view);
  if (outcome == nullptr || outcome->effects.size() != 1 || outcome->effects[0].kind != Effect::Kind::View)
    return kNoName;
  const bool retyped = outcome->effects[0].layout.dtype != info(view.args[0].name()).layout.dtype;
  const NameId name = add_name('s', setups_);
  view.results = {name};
  machine_.commit(view);
  program_.setup.push_back(std::move(view));
  variables_.push_back({.name = name, .argument = true, .unreliable = retyped && !value(name)});
  argument_objects_.push_back(info(name).object);
  return name;
}

bool Workspace::is_acceptable(const Statement& statement, const Effect& effect, bool first) const {
  const std::int64_t most = policy_.large == 0 ? kUsualElements
                            : policy_.stress   ? kMostStressElements
                                               : kMostElements;
  if (effect.layout.numel() > most || effect.layout.rank() > 5 || !policy_.allows(effect.layout.dtype))
    return false;
  if (effect.kind == Effect::Kind::Rebind) {
    const TensorInfo& old = info(effect.tensor);
    if (std::ranges::any_of(input_objects_, [&](InputObject input) {
          return input.memory == old.memory && input.object != old.object;
        }))
      return false;
  }
  const Reliability reliability = effect.value.reliability;
  if (!is_unreliable(reliability)) return policy_.special_values || all_finite(effect.value);
  // Two unreliable results are allowed: tied indices, which can stay unused next to their values, and the
  // result of `empty`, which is meant to be overwritten.
  if (statement.op->unmodelled) return effect.kind == Effect::Kind::Fresh && statement.op->has(kTuple);
  return effect.kind == Effect::Kind::Fresh &&
         (reliability == Reliability::TiedIndices
              ? !first
              : reliability == Reliability::Uninitialized && statement.op->formula == nullptr);
}

bool Workspace::has_allowed_operands(const Statement& statement) const {
  if (policy_.scope == nullptr) return true;
  const std::vector<NameId> operands = operands_of(statement);
  const auto skipped = policy_.scope->skipped_dtypes.find(kernel_name(statement));
  if (skipped != policy_.scope->skipped_dtypes.end() && !operands.empty() &&
      skipped->second.has(info(operands[0]).layout.dtype))
    return false;
  return std::ranges::all_of(operands, [&](NameId name) { return policy_.allows(info(name).layout.dtype); });
}

const Outcome* Workspace::check(const Statement& statement) {
  return policy_.allows(statement) ? check_any_op(statement) : nullptr;
}

const Outcome* Workspace::check_any_op(const Statement& statement) {
  if (!has_allowed_operands(statement)) return nullptr;
  try {
    const Outcome& outcome = machine_.prepare(statement);
    const auto acceptable = [&](const Effect& effect) {
      return is_acceptable(statement, effect, &effect == outcome.effects.data());
    };
    return !outcome.guesses_layout && !outcome.effects.empty() &&
                   std::ranges::all_of(outcome.effects, acceptable)
               ? &outcome
               : nullptr;
  } catch (const EngineError&) {
    return nullptr;
  }
}

bool Workspace::is_illegal(const Statement& statement) {
  bool known = has_allowed_operands(statement);
  // Frameworks skip many checks on empty tensors.
  for_each_name(statement.args, [&](const Arg& arg) {
    const TensorInfo& operand = info(arg.name());
    known =
        known && operand.layout.numel() > 0 && (operand.order_known || !statement.op->has(kDependsOnStrides));
  });
  try {
    if (known) machine_.prepare(statement);
    return false;
  } catch (const Illegal&) {
    return true;
  } catch (const EngineError&) {
    return false;
  }
}

bool Workspace::makes_irregular_view(const Statement& statement, const Effect& effect) const {
  if (effect.kind != Effect::Kind::View && effect.kind != Effect::Kind::Same) return false;
  const Variable& source = variable(effect.tensor);
  const bool restrides = std::ranges::count(statement.op->parameters, "stride", &Parameter::name) > 0;
  const Layout& layout = info(effect.tensor).layout;
  return source.irregular_view || (restrides && has_views(source.name)) ||
         (std::ranges::count(layout.strides, 0) == 0 && self_overlaps(layout));
}

void Workspace::note_risks(const Statement& statement, const Outcome& outcome) {
  if ((statement.op->in(dialect_).quirks & kEagerOnly) != 0) risks_ |= kLikelyRefused;
  for (const Effect& effect : outcome.effects) {
    if (!mutates_tensor(effect.kind)) continue;
    const TensorInfo& changed = info(effect.tensor);
    if (is_likely_refused(statement, effect)) risks_ |= kLikelyRefused;
    written_memories_.push_back(changed.memory);
    const bool moves = effect.kind == Effect::Kind::Relayout && info(effect.source).memory != changed.memory;
    if (moves || variable(effect.tensor).irregular_view) risks_ |= kIrregularAliasing;
  }
}

NameId Workspace::append(Statement statement, const Outcome& outcome, bool with_results) {
  note_risks(statement, outcome);
  bool sized_by_data =
      outcome.count > 0 || (statement.op->has(kDataDependent) && outcome.effects[0].layout.numel() == 0);
  if (sized_by_data) risks_ |= kSizedByData;
  const bool irregular_view = makes_irregular_view(statement, outcome.effects[0]);
  const bool computes =
      outcome.effects[0].kind == Effect::Kind::Fresh || outcome.effects[0].kind == Effect::Kind::Write;
  const bool viewed = (statement.op->in(dialect_).quirks & (kCheckedView | kMadeOfViews)) != 0;
  for_each_name(statement.args, [&](const Arg& arg) {
    Variable& operand = *std::ranges::find(variables_, arg.name(), &Variable::name);
    operand.viewed = operand.viewed || viewed;
    const bool written = mutates_tensor(outcome.effects[0].kind) && outcome.effects[0].tensor == arg.name();
    operand.used = !written;
    if (computes && !written && !operand.helper) read_memories_.push_back(info(operand.name).memory);
    sized_by_data = sized_by_data || operand.sized_by_data;
  });
  const std::size_t old = variables_.size();
  for (std::size_t i = 0; with_results && i < outcome.results(); ++i) {
    statement.results.push_back(add_name('t', temporaries_));
    variables_.push_back({.name = statement.results.back(),
                          .unreliable = is_unreliable(outcome.effects[i].value.reliability),
                          .sized_by_data = sized_by_data && outcome.effects[i].layout.rank() > 0,
                          .viewed = viewed,
                          .irregular_view = irregular_view});
  }
  const Effect& effect = outcome.effects[0];
  const bool writes = mutates_tensor(outcome.effects.back().kind);
  const bool retyped =
      effect.kind == Effect::Kind::View && effect.layout.dtype != info(effect.tensor).layout.dtype;
  machine_.commit(statement);
  program_.body.push_back(std::move(statement));

  if (retyped && with_results) variables_[old].unreliable = !value(variables_[old].name);
  if (writes) note_writes(outcome);
  return old < variables_.size() ? variables_[old].name : kNoName;
}

// A write may initialize a tensor, or make a view of another dtype undefined.
void Workspace::note_writes(const Outcome& outcome) {
  for (const Effect& write : outcome.effects) {
    if (!mutates_tensor(write.kind)) continue;
    last_written_ = info(write.tensor).memory;
    for (Variable& variable : variables_) {
      const TensorInfo& other = info(variable.name);
      if (other.memory != last_written_) continue;
      if (variable.unreliable || other.layout.dtype != write.layout.dtype ||
          write.kind == Effect::Kind::Relayout) {
        variable.unreliable = !value(variable.name);
      }
    }
  }
}

void Workspace::append_illegal(Statement statement, std::size_t results) {
  if ((statement.op->in(dialect_).quirks & kEagerOnly) != 0) risks_ |= kLikelyRefused;
  for (std::size_t i = 0; i < results; ++i) statement.results.push_back(add_name('t', temporaries_));
  program_.body.push_back(std::move(statement));
}

void Workspace::prune_inputs() {
  std::vector<std::uint8_t> needed(program_.names.size());
  const auto need_operands = [&](const Statement& statement) {
    for (const NameId name : operands_of(statement)) needed[name] = 1;
  };
  std::ranges::for_each(program_.body, need_operands);
  for (const NameId name : program_.returns) needed[name] = 1;
  program_.args.reserve(argument_objects_.size());
  for (const Variable& variable : variables_) {
    if (variable.argument && needed[variable.name] != 0) program_.args.push_back(variable.name);
  }
  for (auto view = program_.setup.rbegin(); view != program_.setup.rend(); ++view) {
    if (needed[view->results[0]] != 0) need_operands(*view);
  }
  std::erase_if(program_.setup, [&](const Statement& view) { return needed[view.results[0]] == 0; });
  for (std::size_t i = input_objects_.size(); i-- > 0;) {
    if (needed[program_.inputs[i].name] != 0) continue;
    program_.inputs.erase(program_.inputs.begin() + static_cast<std::ptrdiff_t>(i));
    input_objects_.erase(input_objects_.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

bool Workspace::writes_retyped_arguments() const {
  return std::ranges::any_of(program_.args, [&](NameId name) {
    const TensorInfo& one = info(name);
    const auto differs = [&](NameId other) {
      return info(other).memory == one.memory && info(other).layout.dtype != one.layout.dtype;
    };
    return std::ranges::count(written_memories_, one.memory) > 0 &&
           std::ranges::any_of(program_.args, differs);
  });
}

Case Workspace::finish(std::vector<NameId> returns, std::optional<Observation>* seen) {
  program_.returns = std::move(returns);
  prune_inputs();
  if (writes_retyped_arguments()) risks_ |= kIrregularAliasing;
  if (seen != nullptr) {
    std::vector<int> inputs(input_objects_.size());
    std::vector<int> outputs(program_.returns.size());
    std::ranges::transform(input_objects_, inputs.begin(), &InputObject::object);
    std::ranges::transform(program_.returns, outputs.begin(),
                           [&](NameId name) { return machine_.scope()[name]; });
    try {
      *seen = machine_.observe(inputs, outputs);
    } catch (const Undefined&) {
      seen->reset();
    }
  }
  return std::move(program_);
}

}  // namespace conform
