#include "fuzz/generator/drafter.h"

#include <algorithm>

#include "engine/tensor/promotion.h"
#include "fuzz/generator/inputs.h"
#include "fuzz/generator/odds.h"
#include "fuzz/generator/values.h"

namespace conform {
namespace {

// Whether indexing and slicing the variable can give a readable tensor of that dtype and shape.
bool has_window(const Workspace::Variable& variable, const TensorInfo& info, DType dtype, const Dims& shape) {
  const Dims& room = info.layout.shape;
  return info.layout.dtype == dtype && !variable.unreliable && !variable.sized_by_data && numel(shape) > 0 &&
         info.layout.numel() > 0 && room.size() >= shape.size() &&
         std::equal(shape.begin(), shape.end(), room.end() - shape.size(), std::less_equal<>());
}

// Whether the only result is reliable, is not sized by data, and has the dtype and shape of `like`.
bool gives_one_like(const Outcome& outcome, const Layout& like) {
  const Array& value = outcome.effects[0].value;
  return outcome.effects.size() == 1 && outcome.count == 0 && value.dtype == like.dtype &&
         value.shape == like.shape && !is_unreliable(value.reliability);
}

}  // namespace

// Picks a variable that satisfies `fits`, preferring recent ones.
template <class Fits>
NameId Drafter::pick(Fits fits) {
  const std::vector<Variable>& variables = space_.variables();
  const auto count = static_cast<int>(variables.size());
  const int first = count - 1 - below(percent(odds::operands::kOfAnyAge) ? count : 2);
  for (int i = 0; i < count; ++i) {
    const Variable& variable = variables[(first - i + 2 * count) % count];
    if (fits(variable) && space_.is_usable(variable.name)) return variable.name;
  }
  return kNoName;
}

template <class Fits>
NameId Drafter::pick_operand(DType dtype, const Dims& shape, Fits fits) {
  if (gave_up_ || !percent(policy_.reuse)) return kNoName;
  const bool itself = percent(odds::operands::kMayBeSubject);
  return pick([&](const Variable& variable) {
    const TensorInfo& info = space_.info(variable.name);
    return info.layout.dtype == dtype && info.layout.shape == shape && !variable.unreliable &&
           !variable.sized_by_data && (itself || variable.name != subject_name_) && !clashes(info) &&
           fits(variable.name);
  });
}

bool Drafter::clashes(const TensorInfo& operand) const {
  if (!changes_subject() || operand.memory != subject_.memory) return false;
  if (statement_.op->has(kPointwise) && role_ == Role::Write && same_elements(operand.layout, self()))
    return false;
  return statement_.spelling == Spelling::Subscript ? operand.object == subject_.object
                                                    : overlaps(operand.layout, self());
}

bool Drafter::is_forbidden_change(NameId destination) const {
  return !policy_.allow_refusals && space_.is_likely_refused(statement_, role_, destination);
}

bool Drafter::suits(const Variable& variable) const {
  const Op& op = *statement_.op;
  const Variant& variant = op.in(dialect());
  const TensorInfo& info = space_.info(variable.name);
  const Layout& layout = info.layout;
  if (!variant.dtypes.has(layout.dtype) || (op.has(kDependsOnStrides) && !info.order_known)) return false;
  if (variable.unreliable && !(op.has(kOverwrites) && op.has(kPointwise))) return false;
  if (variable.sized_by_data && !op.has(kPointwise) && op.parameters.size() > 1) return false;
  if (((variant.quirks & kNeedsRank) != 0 && layout.rank() == 0) ||
      ((variant.quirks & kNeedsElements) != 0 && layout.numel() == 0))
    return false;
  if (!changes_subject()) return true;
  if (paddle() && !info.order_known) return false;
  if ((variant.quirks & kDenseWrites) != 0 && !is_strictly_contiguous(info)) return false;
  return !is_forbidden_change(variable.name) && (role_ == Role::Metadata || !self_overlaps(layout));
}

NameId Drafter::choose_subject() {
  using namespace odds::subjects;
  NameId name = kNoName;
  if (has_room(1) && role_ != Role::Metadata && percent(policy_.ranges)) {
    name = append_range(std::ranges::max(draw_shape(choices_, policy_)), policy_.dtype);
    if (name != kNoName && suits(space_.variable(name))) return name;
    name = kNoName;
  }
  // A read/write hazard needs several statements that use the same memory.
  const auto pick_in = [&](int memory) {
    return pick([&](const Variable& variable) {
      return space_.info(variable.name).memory == memory && suits(variable);
    });
  };
  const std::vector<int>& read = space_.read_memories();
  if (changes_subject() && !read.empty() && percent(policy_.revisits))
    name = pick_in(read[read.size() - 1 - below(std::min<std::int64_t>(std::ssize(read), 3))]);
  if (name == kNoName && space_.last_written() >= 0 && percent(kInLastWrittenMemory))
    name = pick_in(space_.last_written());
  if (name == kNoName && changes_subject() && percent(kDestinationHasViews)) {
    name = pick([&](const Variable& variable) { return suits(variable) && space_.has_views(variable.name); });
  }
  // Without this bias, programs drift towards single elements and index tensors, where little can go wrong.
  const std::int64_t least = percent(kMayBeTinyOrHelper) ? 0 : 3;
  const auto is_interesting = [&](const Variable& variable) {
    return (least == 0 || !variable.helper) && space_.info(variable.name).layout.numel() >= least &&
           suits(variable);
  };
  if (name == kNoName && !percent(kSkipsExistingTensors)) name = pick(is_interesting);
  if (name != kNoName || !percent(kNewArgument)) return name;
  const DTypeSet dtypes = statement_.op->in(dialect()).dtypes;
  DType dtype = percent(policy_.other_dtype) ? this->dtype() : policy_.dtype;
  while (!dtypes.has(dtype))
    dtype = kDTypes[(static_cast<std::size_t>(dtype) + kDTypes.size() - 1) % kDTypes.size()];
  name = add_argument(space_, choices_, dtype, draw_shape(choices_, policy_));
  return name != kNoName && suits(space_.variables().back()) ? name : kNoName;
}

bool Drafter::draft(Action action, NameId subject) {
  statement_ = menu_.draw(choices_, policy_, action);
  return statement_.op != nullptr && fill_in(subject);
}

bool Drafter::fill_in(NameId subject) {
  const Op& op = *statement_.op;
  role_ = role_of(statement_, dialect());
  gave_up_ = false;
  if (op.has(kDataDependent) && op.role == Role::Pure && !policy_.data_dependent) return false;
  if ((op.in(dialect()).quirks & kEagerOnly) != 0 && !policy_.allow_refusals) return false;

  subject_name_ = subject != kNoName ? subject : choose_subject();
  const auto variable = std::ranges::find(space_.variables(), subject_name_, &Variable::name);
  if (variable == space_.variables().end() || (subject != kNoName && !suits(*variable))) return false;
  subject_sized_by_data_ = variable->sized_by_data;
  subject_ = space_.info(subject_name_);
  const Parameter::Type first = op.parameters[0].type;
  if (first == Parameter::Type::Tensor || first == Parameter::Type::Operand) set(0, subject_name());
  if (op.draw != nullptr) op.draw(*this);
  if (gave_up_ || (statement_.form == Form::Out && !choose_out())) return false;
  choose_keywords();
  return true;
}

void Drafter::adopt(Statement statement, NameId subject, bool changes_subject) {
  statement_ = std::move(statement);
  role_ = changes_subject ? Role::Write : Role::Pure;
  gave_up_ = subject_sized_by_data_ = false;
  subject_name_ = subject;
  subject_ = space_.info(subject);
}

NameId Drafter::any_subject(bool to_change) {
  statement_ = {find_ops(to_change ? "add" : "clone").front(), to_change ? Form::InPlace : Form::Plain};
  role_ = to_change ? Role::Write : Role::Pure;
  const NameId name = choose_subject();
  return name == kNoName || space_.variable(name).sized_by_data ? kNoName : name;
}

NameId Drafter::neighbour(const Dims& shape) {
  const NameId source = pick([&](const Variable& variable) {
    const TensorInfo& info = space_.info(variable.name);
    return info.memory == subject_.memory && has_window(variable, info, subject_.layout.dtype, shape) &&
           variable.name != subject_name_;
  });
  return source == kNoName ? append_rearranged(subject_name_) : append_window(source, shape);
}

bool Drafter::draft_repeat() {
  if (space_.statements() == 0) return false;
  statement_ = space_.program().body[below(space_.statements())];
  statement_.results.clear();
  role_ = role_of(statement_, dialect());
  bool is_repeatable = role_ == Role::Pure && statement_.form == Form::Plain && !statement_.op->unmodelled;
  for_each_name(statement_.args, [&](const Arg& arg) {
    const Variable& operand = space_.variable(arg.name());
    is_repeatable = is_repeatable && !operand.unreliable && !operand.sized_by_data;
  });
  return is_repeatable;
}

bool Drafter::may_be_out(const Variable& variable) const {
  const TensorInfo& out = space_.info(variable.name);
  bool apart =
      is_contiguous(out.layout) || (policy_.allow_refusals && !paddle() && !self_overlaps(out.layout));
  apart = apart && (out.order_known || policy_.allow_refusals);
  for_each_name(statement_.args, [&](const Arg& arg) {
    const TensorInfo& operand = space_.info(arg.name());
    apart = apart && (operand.memory != out.memory ||
                      (statement_.op->has(kPointwise) && operand.object == out.object) ||
                      !overlaps(operand.layout, out.layout));
  });
  return apart && !variable.sized_by_data && !is_forbidden_change(variable.name);
}

bool Drafter::choose_out() {
  statement_.form = Form::Plain;
  const Outcome* plain = subject_sized_by_data_ ? nullptr : space_.check(statement_);
  statement_.form = Form::Out;
  if (plain == nullptr) return false;
  const Layout wanted = plain->effects[0].layout;
  const auto fits = [&](const Variable& variable) {
    const Layout& out = space_.info(variable.name).layout;
    return out.dtype == wanted.dtype && out.shape == wanted.shape && may_be_out(variable);
  };
  statement_.out = percent(policy_.reuse) ? pick(fits) : kNoName;
  if (statement_.out == kNoName)
    statement_.out = space_.add_input(draw_array(choices_, policy_, wanted.dtype, wanted.shape));
  return statement_.out != kNoName;
}

void Drafter::choose_keywords() {
  if (statement_.spelling != Spelling::Method && statement_.spelling != Spelling::Function) return;
  const std::vector<Parameter>& parameters = statement_.op->parameters;
  const bool wanted = percent(policy_.keywords);
  // Only Paddle's Python wrappers treat keyword arguments specially. PyTorch parses all arguments the same
  // way.
  bool keywords = wanted && paddle() && statement_.spelling == Spelling::Function;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    Arg& arg = statement_.args[i];
    const bool optional = !parameters[i].default_value.is(Arg::Kind::Absent);
    keywords = keywords || parameters[i].keyword_only || arg.is(Arg::Kind::Absent) || (wanted && optional);
    arg.by_keyword = keywords && !arg.is(Arg::Kind::Absent);
  }
  Arg& last = statement_.args.back();
  if (parameters.size() == 2 && statement_.spelling == Spelling::Method && !last.by_keyword &&
      last.items.size() > 1 && last.items[0].is(Arg::Kind::Int) && percent(odds::statements::kUnpackedList)) {
    last.brackets = Arg::Brackets::Bare;
  }
}

bool Drafter::names_results() {
  if (statement_.spelling == Spelling::Operator) return statement_.form == Form::Plain;
  if (!mutates_operand(role_)) return true;
  const bool gives_destination = statement_.spelling != Spelling::Subscript && !statement_.op->has(kTuple) &&
                                 statement_.form != Form::Out &&
                                 (statement_.op->in(dialect()).quirks & kEagerOnly) == 0;
  return gives_destination && percent(odds::statements::kResultOfWriteIsNamed);
}

bool Drafter::append() {
  const Outcome* outcome = space_.check(statement_);
  if (outcome == nullptr) return false;
  const bool with_results = names_results();
  space_.append(std::move(statement_), *outcome, with_results);
  return true;
}

Arg Drafter::named(NameId name) {
  needs(name != kNoName);
  return Arg::of_name(name == kNoName ? subject_name_ : name);
}

Arg Drafter::scalar(DType like) { return draw_scalar(choices_, policy_, like); }

std::optional<std::int64_t> Drafter::wide_integer(DType like) {
  return wants_narrow_ ? std::nullopt : draw_wide_integer(choices_, policy_, like);
}

std::optional<std::int64_t> Drafter::many_indices() {
  if (!percent(policy_.many_indices)) return std::nullopt;
  return policy_.indices;
}

// A nested drafter adds no statements, because a menu that has only writes would otherwise recurse forever.
bool Drafter::has_room(int statements) const {
  return !nested_ && space_.statements() + statements < policy_.statements;
}

// Calls `draws` up to `tries` times, each time with a new nested drafter and the number of tries left.
// Appends the first drafted statement whose outcome `fits` accepts, and returns the name of its first result.
// Returns kNoName if there is none.
template <class Draws, class Fits>
NameId Drafter::append_first_fitting(int tries, Draws draws, Fits fits) {
  for (; tries > 0; --tries) {
    Drafter inner(space_, menu_, choices_);
    inner.nested_ = true;
    const Outcome* outcome = draws(inner, tries) ? space_.check(inner.statement_) : nullptr;
    if (outcome != nullptr && fits(*outcome))
      return space_.append(std::move(inner.statement_), *outcome, true);
  }
  return kNoName;
}

bool Drafter::draft_pure(Statement drawn, NameId subject) {
  statement_ = std::move(drawn);
  return statement_.op != nullptr && statement_.form == Form::Plain && fill_in(subject) &&
         role_ == Role::Pure;
}

NameId Drafter::append_no_op(NameId source) {
  const Layout layout = space_.info(source).layout;
  const Action action = percent(odds::statements::kNoOpIsView) ? Action::View : Action::Compute;
  const auto draws = [&](Drafter& inner, int /*tries*/) {
    inner.wants_no_op_ = true;
    return inner.draft(action, source) && !mutates_operand(inner.role_) && !inner.writes();
  };
  return append_first_fitting(6, draws, [&](const Outcome& outcome) {
    if (outcome.effects.size() != 1) return false;
    const Effect& effect = outcome.effects[0];
    if (effect.kind != Effect::Kind::Fresh)
      return effect.kind != Effect::Kind::View || effect.layout == layout;
    const std::optional<Array> value = space_.value(source);
    return value && gives_one_like(outcome, layout) && effect.value.data == value->data;
  });
}

// Appends a computation whose result has the source's dtype and shape.
NameId Drafter::append_computation(NameId source) {
  const Layout layout = space_.info(source).layout;
  // Most shape-preserving ops are pointwise. The others, such as `flip`, are more interesting: if they are
  // computed in place, they can read an element that is already overwritten.
  const bool moves = percent(odds::operands::kPrefersNonPointwise);
  const auto draws = [&](Drafter& inner, int tries) {
    Statement drawn = menu_.draw(choices_, policy_, Action::Compute);
    if (moves && tries > 2 && drawn.op != nullptr && drawn.op->has(kPointwise)) return false;
    return inner.draft_pure(std::move(drawn), source);
  };
  return append_first_fitting(moves ? 16 : 4, draws,
                              [&](const Outcome& outcome) { return gives_one_like(outcome, layout); });
}

// Appends a statement that gives one tensor, if the menu offers it and the engine accepts it.
NameId Drafter::append_checked(Statement statement) {
  const Outcome* outcome = menu_.offers(statement) ? space_.check(statement) : nullptr;
  return outcome == nullptr ? kNoName : space_.append(std::move(statement), *outcome, true);
}

// Appends a reduction of the source whose result has the source's dtype, and broadcasts to `shape`.
NameId Drafter::append_reduction(NameId source, const Dims& shape) {
  const Layout layout = space_.info(source).layout;
  const auto draws = [&](Drafter& inner, int /*tries*/) {
    return inner.draft_pure(menu_.draw_among(bit_of(Family::Reductions), choices_, policy_, Action::Compute),
                            source);
  };
  return append_first_fitting(8, draws, [&](const Outcome& outcome) {
    const Array& value = outcome.effects[0].value;
    return outcome.count == 0 && value.dtype == layout.dtype && value.numel() < layout.numel() &&
           broadcasts_to(value.shape, shape) && !is_unreliable(value.reliability);
  });
}

// Appends an `arange` of that many elements. Its dtype is the one given, or int64.
NameId Drafter::append_range(std::int64_t count, DType dtype) {
  const Op& op = *find_ops("arange").front();
  Drafter inner(space_, menu_, choices_);
  inner.statement_ = {&op, Form::Plain, Spelling::Function, std::vector<Arg>(op.parameters.size())};
  inner.subject_.layout = contiguous_layout(dtype, {count});
  inner.wants_narrow_ = !percent(policy_.wide_ranges);
  op.draw(inner);
  inner.choose_keywords();
  return append_checked(std::move(inner.statement_));
}

// Appends arithmetic that gives `count` indices below `bound`. A compiler can derive the range of these, and
// may then drop its bounds checks or narrow its integers.
NameId Drafter::append_index(std::int64_t count, std::int64_t bound) {
  NameId name = append_range(count, DType::Int64);
  for (int steps = below(3); steps > 0 && name != kNoName && has_room(2); --steps) {
    if (const NameId next = append_computation(name); next != kNoName) name = next;
  }
  if (name == kNoName) return kNoName;
  return append_checked({find_ops("remainder").front(),
                         Form::Plain,
                         Spelling::Operator,
                         {Arg::of_name(name), Arg::of_int(bound)}});
}

// Appends a slice of that shape, which must fit in the source's shape.
NameId Drafter::append_window(NameId source, const Dims& shape) {
  const Dims room = space_.info(source).layout.shape;
  if (room == shape) return source;
  const int spare = room.size() - shape.size();
  Dims starts;
  for (int dim = 0; dim < shape.size(); ++dim) starts.push_back(below(room[dim + spare] - shape[dim] + 1));
  Statement slice = slice_statement(source, starts, shape, Dims::filled(shape.size(), 1));
  std::vector<Arg>& items = slice.args[1].items;
  for (int dim = spare - 1; dim >= 0; --dim) items.insert(items.begin(), Arg::of_int(below(room[dim])));
  return append_checked(std::move(slice));
}

// Appends a view with the source's dtype and shape but other elements at its indices, such as the transpose
// of a square matrix. Returns the source if none is found.
NameId Drafter::append_rearranged(NameId source) {
  const Layout layout = space_.info(source).layout;
  const auto draws = [&](Drafter& inner, int /*tries*/) { return inner.draft(Action::View, source); };
  const NameId view = append_first_fitting(30, draws, [&](const Outcome& outcome) {
    const Effect& effect = outcome.effects[0];
    return outcome.effects.size() == 1 && effect.kind == Effect::Kind::View &&
           effect.layout.shape == layout.shape && effect.layout.dtype == layout.dtype &&
           !same_elements(effect.layout, layout);
  });
  return view != kNoName ? view : source;
}

// A tensor of that shape, computed from some part of the subject's memory.
NameId Drafter::derive_from_subject(const Dims& shape) {
  using namespace odds::operands;
  if (!has_room(1)) return kNoName;
  NameId source = shape == self().shape ? subject_name_ : kNoName;
  if (source == kNoName || percent(kFromAnyAlias)) {
    source = pick([&](const Variable& variable) {
      const TensorInfo& info = space_.info(variable.name);
      return info.memory == subject_.memory && has_window(variable, info, self().dtype, shape) &&
             (info.layout.shape == shape || has_room(2));
    });
  }
  if (source != kNoName) source = append_window(source, shape);
  if (source == kNoName) return kNoName;
  if (has_room(2) && percent(kRearranged)) source = append_rearranged(source);
  const NameId copy = percent(kThroughNoOp) ? append_no_op(source) : kNoName;
  if (copy != kNoName && !clashes(space_.info(copy))) return copy;
  return has_room(1) ? append_computation(copy != kNoName ? copy : source) : kNoName;
}

// Appends a view or a copy of an existing tensor, or of a new argument.
NameId Drafter::indirect_operand(DType dtype, const Dims& shape) {
  if (!has_room(1)) return kNoName;
  const int apart = changes_subject() ? subject_.memory : -1;
  NameId source = pick([&](const Variable& variable) {
    const TensorInfo& info = space_.info(variable.name);
    return info.memory != apart && !variable.helper && has_window(variable, info, dtype, shape);
  });
  if (source == kNoName || !percent(policy_.reuse))
    source = add_argument(space_, choices_, dtype, shape, apart);
  if (source == kNoName) return kNoName;
  if (space_.info(source).layout.shape != shape) return append_window(source, shape);
  const NameId same = append_no_op(source);
  return same != kNoName ? same : source;
}

bool Drafter::needs_operand(const Dims& shape) {
  return needs(!gave_up_ &&
               numel(shape) <= (policy_.stress && policy_.large > 0 ? kMostStressElements : kMostElements));
}

Arg Drafter::tensor(DType dtype, const Dims& shape) {
  // If the subject's size depends on data, no other tensor is known to have the same size.
  if (!needs_operand(shape) || !needs(!subject_sized_by_data_ || numel(shape) == 1)) return subject_name();
  NameId name = kNoName;
  if (changes_subject() && dtype == self().dtype && percent(policy_.self_reading))
    name = derive_from_subject(shape);
  if (name == kNoName && percent(policy_.indirect_operands)) name = indirect_operand(dtype, shape);
  if (name == kNoName) name = pick_operand(dtype, shape, [](NameId) { return true; });
  if (name == kNoName)
    name = add_argument(space_, choices_, dtype, shape, changes_subject() ? subject_.memory : -1);
  return named(name);
}

Arg Drafter::peer(DType dtype, const Dims& shape) {
  if (has_room(1) && !gave_up_ && dtype == self().dtype && percent(policy_.reduced_operands)) {
    if (const NameId reduced = append_reduction(subject_name_, shape); reduced != kNoName)
      return Arg::of_name(reduced);
  }
  if (percent(policy_.other_dtype)) {
    const DType other = this->dtype();
    const bool works = statement_.op->in(dialect()).dtypes.has(other) && !is_complex(other) &&
                       !is_complex(dtype) && other != DType::Bool;
    if (paddle() ? kWideFloats.has(other) && kWideFloats.has(dtype) && statement_.form == Form::Plain
                 : works && (!changes_subject() || can_cast(other, dtype))) {
      dtype = other;
    }
  }
  return tensor(dtype, subject_sized_by_data_       ? Dims()
                       : percent(policy_.broadcast) ? draw_smaller_shape(choices_, shape)
                                                    : shape);
}

Arg Drafter::mask(const Dims& shape) {
  return tensor(DType::Bool, shape.size() > 1 && percent(policy_.broadcast) ? Dims{shape.back()} : shape);
}

Arg Drafter::divisor(DType dtype, const Dims& shape) {
  if (!needs_operand(shape) || !needs(!subject_sized_by_data_)) return subject_name();
  const NameId name = pick_operand(dtype, shape, [&](NameId candidate) {
    const std::optional<Array> value = space_.value(candidate);
    return value && std::ranges::all_of(value->data, [&](Number number) { return is_true(number, dtype); });
  });
  return named(name != kNoName ? name : space_.add_helper(draw_divisors(choices_, dtype, shape, stresses())));
}

Arg Drafter::index(const Dims& shape, std::int64_t low, std::int64_t high, bool distinct, DType dtype) {
  if (!needs_operand(shape) || !needs(!subject_sized_by_data_)) return subject_name();
  if (dtype == DType::Int64 && shape.size() == 1 && low == 0 && !distinct && has_room(2) &&
      percent(policy_.ranges))
    return named(append_index(shape[0], high));
  const NameId name = pick_operand(dtype, shape, [&](NameId candidate) {
    const std::optional<Array> value = space_.value(candidate);
    return is_integral(dtype) && value && (!distinct || value->numel() == 1) &&
           std::ranges::all_of(value->data, [&](Number number) {
             return number.integer() >= low && number.integer() < high;
           });
  });
  return named(name != kNoName ? name
                               : space_.add_helper(draw_whole_numbers(choices_, dtype, shape, low, high,
                                                                      distinct, stresses())));
}

}  // namespace conform
