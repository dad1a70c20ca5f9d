#include "fuzz/generator/illegal.h"

#include "engine/tensor/errors.h"
#include "fuzz/generator/drafter.h"
#include "fuzz/generator/inputs.h"
#include "fuzz/generator/odds.h"
#include "fuzz/generator/values.h"

namespace conform {
namespace {

// Changes a draft in a way that may break a precondition. The engine then checks whether it did.
class PreconditionBreaker {
 public:
  PreconditionBreaker(Workspace& space, Choices& choices, Statement& statement)
      : space_(space), choices_(choices), statement_(statement) {
    for_each_name(statement.args, [&](Arg& name) { tensors_.push_back(&name); });
  }

  void try_to_break(Precondition precondition) {
    switch (precondition) {
      case Precondition::DType:
        return change_dtype();
      case Precondition::Shape:
        return change_shape();
      case Precondition::Index:
        return change_index();
      case Precondition::Aliasing:
        return change_aliasing();
    }
  }

 private:
  void change_dtype() {
    if (tensors_.empty()) return;
    Arg& operand = *choices_.pick(tensors_);
    const Layout layout = space_.info(operand.name()).layout;
    const DTypeSet rejected = statement_.op->in(space_.dialect()).rejects;
    DType dtype = draw_dtype(choices_, space_.dialect());
    for (int tries = 3; tries > 0 && !rejected.has(dtype) && category(dtype) == category(layout.dtype);
         --tries) {
      dtype = draw_dtype(choices_, space_.dialect());
    }
    if (!rejected.empty() && choices_.percent(odds::illegal::kRejectedDType)) {
      for (int tries = 12; tries > 0 && !rejected.has(dtype); --tries) dtype = choices_.pick(kDTypes);
    }
    replace(operand, draw_array(choices_, space_.policy(), dtype, layout.shape));
  }

  void change_shape() {
    if (tensors_.empty()) return;
    Arg& operand = *choices_.pick(tensors_);
    Layout layout = space_.info(operand.name()).layout;
    if (layout.rank() == 0 || choices_.percent(odds::illegal::kExtraDimension)) {
      layout.shape.insert(0, 2);
    } else {
      ++layout.shape[choices_.below(layout.rank())];
    }
    replace(operand, draw_whole_numbers(choices_, layout.dtype, layout.shape, 0, 2, false));
  }

  void change_index() {
    std::vector<Arg*> numbers;
    for (std::size_t i = 0; i < statement_.args.size(); ++i) {
      Arg& arg = statement_.args[i];
      const Parameter::Type type = statement_.op->parameters[i].type;
      if (type == Parameter::Type::Scalar || type == Parameter::Type::Operand ||
          type == Parameter::Type::Data)
        continue;
      if (arg.is(Arg::Kind::Int)) numbers.push_back(&arg);
      for (Arg& item : arg.items) {
        if (item.is(Arg::Kind::Int)) numbers.push_back(&item);
      }
    }
    for (std::size_t i = 1; i < tensors_.size(); ++i) {
      if (space_.info(tensors_[i]->name()).layout.dtype == DType::Int64) numbers.push_back(tensors_[i]);
    }
    if (numbers.empty()) return;
    Arg& number = *choices_.pick(numbers);
    const std::int64_t shift =
        choices_.percent(odds::illegal::kIndexTooLow) ? -choices_.between(5, 8) : choices_.between(1, 6);
    if (number.is(Arg::Kind::Int)) {
      number.integer += shift;
    } else {
      const Dims shape = space_.info(number.name()).layout.shape;
      replace(number, draw_whole_numbers(choices_, DType::Int64, shape, shift, shift + 4, true));
    }
  }

  // Does one of three things: passes the destination as an operand too, makes the destination and an operand
  // overlapping slices of a longer tensor, or makes the destination an expanded tensor.
  void change_aliasing() {
    if (tensors_.empty() || statement_.form == Form::Out) return;
    Arg& destination = *tensors_.front();
    const Layout layout = space_.info(destination.name()).layout;
    const int kind = space_.dialect() == Dialect::Paddle ? 0 : choices_.below(3);
    if (kind == 0 || layout.rank() == 0) {
      tensors_.back()->integer = destination.name();
      return;
    }
    Dims room = layout.shape;
    room[0] = kind == 1 ? room[0] + 1 : 1;
    const NameId base = space_.add_input(draw_array(choices_, space_.policy(), layout.dtype, room));
    if (base == kNoName) return;
    if (kind == 2) {
      view_of(destination,
              {.op = find_ops("expand").front(), .args = {Arg::of_name(base), Arg::of_ints(layout.shape)}});
      return;
    }
    Dims starts = Dims::filled(layout.rank(), 0);
    view_of(*tensors_.back(), slice_statement(base, starts, layout.shape, Dims::filled(layout.rank(), 1)));
    starts[0] = 1;
    view_of(destination, slice_statement(base, starts, layout.shape, Dims::filled(layout.rank(), 1)));
  }

  void replace(Arg& operand, Array value) {
    if (const NameId name = space_.add_input(std::move(value)); name != kNoName) operand.integer = name;
  }

  // The view goes into `setup`, where it is pruned if the attempt fails.
  void view_of(Arg& operand, Statement view) {
    if (const NameId name = space_.add_setup(std::move(view)); name != kNoName) operand.integer = name;
  }

  Workspace& space_;
  Choices& choices_;
  Statement& statement_;
  std::vector<Arg*> tensors_;
};

}  // namespace

bool append_illegal(Workspace& space, const Menu& menu, Choices& choices) {
  constexpr std::array kPreconditions = {Precondition::DType, Precondition::Shape, Precondition::Index,
                                         Precondition::Aliasing};
  Precondition broken = choices.pick(kPreconditions);
  for (int tries = 1; tries <= 40; ++tries) {
    if (tries % 20 == 0) broken = Precondition::Shape;
    Drafter drafter(space, menu, choices);
    const bool needs_write = broken == Precondition::Aliasing && !menu.is_restricted();
    if (!drafter.draft(needs_write ? Action::Write : menu.draw_action(choices, space.policy()))) continue;
    Statement& statement = drafter.statement();
    const Outcome* legal = space.check(statement);
    if (legal == nullptr) continue;
    const std::size_t results = drafter.names_results() ? legal->effects.size() : 0;
    PreconditionBreaker(space, choices, statement).try_to_break(broken);
    if (!space.is_illegal(statement)) continue;
    space.append_illegal(std::move(statement), results);
    return true;
  }
  return false;
}

}  // namespace conform
