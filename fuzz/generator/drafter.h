#pragma once

#include "engine/ops/draw.h"
#include "fuzz/generator/menu.h"
#include "fuzz/generator/odds.h"
#include "fuzz/generator/workspace.h"

namespace conform {

// Drafts one statement. It chooses an op from the menu, a subject (the op's first tensor operand), and the
// other arguments that the op needs. Along the way it may add inputs, and statements that compute an operand.
class Drafter final : public Draw {
 public:
  Drafter(Workspace& space, const Menu& menu, Choices& choices)
      : space_(space), menu_(menu), choices_(choices), policy_(space.policy()) {}

  // Returns false if the drawn op can't be used. If no subject is given, it chooses one.
  bool draft(Action action, NameId subject = kNoName);

  // Drafts a repeat of an earlier computation, whose operands may have been written in the meantime.
  bool draft_repeat();

  // Appends a view or a copy with the tensor's dtype, shape and values. Returns its name, or kNoName.
  NameId append_no_op(NameId source);

  // Makes a statement that was built elsewhere the current draft, so that the `Draw` functions can supply its
  // operands.
  void adopt(Statement statement, NameId subject, bool changes_subject);

  // A tensor of the program that could be an op's first operand, or kNoName.
  NameId any_subject(bool to_change);

  // A tensor of that shape that lies in the subject's block of memory and may overlap the subject, or
  // kNoName.
  NameId neighbour(const Dims& shape);

  // Appends the draft to the program, if the engine accepts it.
  bool append();

  // Decides whether the draft's results are assigned to names.
  bool names_results();

  Dialect dialect() const override { return space_.dialect(); }
  Statement& statement() override { return statement_; }
  const TensorInfo& subject() const override { return subject_; }
  Arg subject_name() const override { return Arg::of_name(subject_name_); }
  void give_up() override { gave_up_ = true; }
  int below(std::int64_t bound) override {
    return choices_.below(static_cast<int>(std::clamp<std::int64_t>(bound, 1, 1 << 16)));
  }
  bool percent(int chance) override { return choices_.percent(chance); }
  bool no_op() override { return wants_no_op_ || percent(policy_.no_op); }
  bool data_dependent() override {
    return policy_.data_dependent && percent(odds::statements::kShapeDependsOnData);
  }
  DType dtype() override { return draw_dtype(choices_, dialect()); }
  Arg scalar(DType like) override;
  bool stresses() const override { return static_cast<bool>(policy_.stress); }
  std::optional<std::int64_t> wide_integer(DType like) override;
  std::optional<std::int64_t> many_indices() override;
  Arg tensor(DType dtype, const Dims& shape) override;
  Arg peer(DType dtype, const Dims& shape) override;
  Arg mask(const Dims& shape) override;
  Arg divisor(DType dtype, const Dims& shape) override;
  Arg index(const Dims& shape, std::int64_t low, std::int64_t high, bool distinct, DType dtype) override;

 private:
  using Variable = Workspace::Variable;

  bool changes_subject() const { return mutates_operand(role_) && statement_.form != Form::Out; }
  bool suits(const Variable& variable) const;
  bool is_forbidden_change(NameId destination) const;
  bool clashes(const TensorInfo& operand) const;
  NameId choose_subject();
  bool fill_in(NameId subject);
  bool draft_pure(Statement drawn, NameId subject);
  bool has_room(int statements) const;
  bool needs_operand(const Dims& shape);
  NameId append_computation(NameId source);
  NameId append_reduction(NameId source, const Dims& shape);
  NameId append_range(std::int64_t count, DType dtype);
  NameId append_index(std::int64_t count, std::int64_t bound);
  NameId append_checked(Statement statement);
  NameId append_window(NameId source, const Dims& shape);
  NameId append_rearranged(NameId source);
  NameId derive_from_subject(const Dims& shape);
  NameId indirect_operand(DType dtype, const Dims& shape);
  bool may_be_out(const Variable& variable) const;
  bool choose_out();
  void choose_keywords();
  Arg named(NameId name);

  template <class Fits>
  NameId pick(Fits fits);
  template <class Draws, class Fits>
  NameId append_first_fitting(int tries, Draws draws, Fits fits);
  template <class Fits>
  NameId pick_operand(DType dtype, const Dims& shape, Fits fits);

  Workspace& space_;
  const Menu& menu_;
  Choices& choices_;
  const Policy& policy_;
  Statement statement_;
  Role role_ = Role::Pure;
  NameId subject_name_ = kNoName;
  TensorInfo subject_;
  bool subject_sized_by_data_ = false;
  bool nested_ = false;  // This drafter builds an operand for another drafter.
  bool wants_no_op_ = false;
  bool wants_narrow_ = false;  // It draws no wide integers.
  bool gave_up_ = false;
};

}  // namespace conform
