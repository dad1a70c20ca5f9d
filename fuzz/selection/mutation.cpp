#include "fuzz/selection/mutation.h"

#include <algorithm>
#include <numeric>

#include "fuzz/generator/drafter.h"
#include "fuzz/generator/values.h"

namespace conform::selection {
namespace {

enum class Edit : std::uint8_t { SwapOp, Insert, Detour, Exchange, Retype, Splice, Extend };
constexpr int kEdits = 7;

// The dtype of the first operand of all.
DType main_dtype(const Case& program) {
  NameId first = kNoName;
  for (const auto* statements : {&program.body, &program.setup}) {
    if (statements->empty()) continue;
    const Statement& statement = statements->front();
    if (statement.args[0].is(Arg::Kind::Name)) first = statement.args[0].name();
  }
  const auto input = std::ranges::find(program.inputs, first, &Input::name);
  return input != program.inputs.end() ? input->value.dtype : DType::Float32;
}

// Writes one case's statements into a workspace, under the workspace's names.
class Transplant {
 public:
  Transplant(const Case& donor, Workspace& space, const Menu& menu, Choices& choices)
      : donor_(donor), space_(space), menu_(menu), choices_(choices), names_(donor.names.size(), kNoName) {}

  // Inputs of the donor's main dtype get the policy's. With `joins`, one is a tensor that is there already.
  void add_arguments(bool joins) {
    const DType main = main_dtype(donor_);
    for (const Input& input : donor_.inputs) {
      const Array& value = input.value;
      const bool is_argument = std::ranges::count(donor_.args, input.name) > 0;
      const DType dtype = value.dtype == main ? space_.policy().dtype : value.dtype;
      if (joins && is_argument && value.dtype == main && donor_.setup.empty()) {
        names_[input.name] = find_host(dtype, value.shape);
        joins = names_[input.name] == kNoName;
        if (!joins) continue;
      }
      if (value.numel() > kUsualElements || (!is_argument && donor_.setup.empty())) continue;
      names_[input.name] = space_.add_input(
          dtype == value.dtype ? value : draw_array(choices_, space_.policy(), dtype, value.shape),
          !is_argument);
    }
    for (const Statement& view : donor_.setup) {
      std::optional<Statement> renamed = rename(view);
      if (renamed && view.results.size() == 1 && menu_.offers(view))
        names_[view.results[0]] = space_.add_setup(std::move(*renamed));
    }
  }

  void copy(const Statement& statement) {
    Drafter drafter(space_, menu_, choices_);
    std::optional<Statement> renamed = rename(statement);
    bind_results(statement, renamed && drafter.adopt(std::move(*renamed)) && drafter.append());
  }

  // Another op of the same role, on as many of the same operands as fit.
  void swap_op(const Statement& statement) {
    const std::optional<Statement> old = rename(statement);
    const std::vector<NameId> operands = old ? names_in(*old) : std::vector<NameId>();
    for (int tries = 0; tries < 4 && !operands.empty(); ++tries) {
      Drafter drafter(space_, menu_, choices_);
      if (!drafter.draft(action_of(*old->op, role_of(*old, space_.dialect())), operands.front())) continue;
      Statement draft = drafter.statement();
      for_each_name(draft.args, [&](Arg& arg) {
        if (arg.name() != operands.front() && operands.size() > 1 && is_like(arg.name(), operands.back()))
          arg.integer = operands.back();
      });
      if (drafter.adopt(std::move(draft)) && drafter.append()) return bind_results(statement, true);
    }
    copy(statement);
  }

  // Any statement on an operand of this one.
  void insert_before(const Statement& statement) {
    const NameId* operand = any_operand(statement);
    Drafter drafter(space_, menu_, choices_);
    for (int tries = 0; tries < 4 && operand != nullptr; ++tries) {
      if (drafter.draft(menu_.draw_action(choices_, space_.policy()), *operand) && drafter.append()) return;
    }
  }

  // From here on, an operand of this statement is used through a view or a copy.
  void detour_before(const Statement& statement) {
    NameId* operand = any_operand(statement);
    const NameId same =
        operand == nullptr ? kNoName : Drafter(space_, menu_, choices_).append_no_op(*operand);
    if (same != kNoName) *operand = same;
  }

 private:
  static std::vector<NameId> names_in(const Statement& statement) {
    std::vector<NameId> names;
    for_each_name(statement.args, [&](const Arg& arg) { names.push_back(arg.name()); });
    return names;
  }

  bool is_like(NameId a, NameId b) const {
    const Layout& first = space_.info(a).layout;
    const Layout& second = space_.info(b).layout;
    return first.dtype == second.dtype && first.shape == second.shape;
  }

  // One of that shape, or else of that rank, which many statements accept as well.
  NameId find_host(DType dtype, const Dims& shape) {
    NameId host = kNoName;
    for (const Workspace::Variable& variable : space_.variables()) {
      const Layout& layout = space_.info(variable.name).layout;
      if (layout.dtype != dtype || layout.rank() != shape.size() || variable.helper) continue;
      if (host == kNoName || (layout.shape == shape && choices_.percent(60))) host = variable.name;
    }
    return host;
  }

  NameId* any_operand(const Statement& statement) {
    const std::vector<NameId> operands = names_in(statement);
    if (operands.empty()) return nullptr;
    NameId& name = names_[operands[choices_.below(static_cast<int>(operands.size()))]];
    return name != kNoName && space_.is_usable(name) ? &name : nullptr;
  }

  // Nothing if an operand has gone.
  std::optional<Statement> rename(Statement statement) const {
    bool whole = true;
    const auto renamed = [&](NameId name) {
      whole = whole && names_[name] != kNoName && space_.is_usable(names_[name]);
      return names_[name];
    };
    for_each_name(statement.args, [&](Arg& arg) { arg.integer = renamed(arg.name()); });
    if (statement.out != kNoName) statement.out = renamed(statement.out);
    statement.results.clear();
    statement.line = 0;
    return whole ? std::optional(std::move(statement)) : std::nullopt;
  }

  // A result that the workspace didn't name is its statement's first operand from here on.
  void bind_results(const Statement& statement, bool appended) {
    const std::vector<NameId> operands = names_in(statement);
    const NameId fallback = operands.empty() ? kNoName : names_[operands.front()];
    const std::span<const NameId> made =
        appended ? space_.program().body.back().results : std::span<const NameId>();
    for (std::size_t i = 0; i < statement.results.size(); ++i)
      names_[statement.results[i]] = i < made.size() ? made[i] : fallback;
  }

  const Case& donor_;
  Workspace& space_;
  const Menu& menu_;
  Choices& choices_;
  std::vector<NameId> names_;
};

}  // namespace

std::optional<Generated> mutate(Generator& generator, Profile profile, const Case& parent, const Case& mate,
                                Choices& choices) {
  const auto any_edit = [&] { return static_cast<Edit>(choices.below(kEdits)); };
  const std::array edits = {any_edit(), choices.percent(50) ? any_edit() : Edit::Extend};
  const auto wants = [&](Edit edit) { return std::ranges::count(edits, edit) > 0; };
  if (!wants(Edit::Retype)) profile.dtype = main_dtype(parent);

  const int room = profile.statements - (profile.illegal ? 1 : 0);
  int length = std::min(static_cast<int>(parent.body.size()), room);
  // A parent that fills the program has to make way for what comes after it.
  if (length == room && length > 0 && (wants(Edit::Splice) || edits[0] == Edit::Extend))
    length = choices.between(length / 2, length - 1);
  if (length == 0) return std::nullopt;
  std::vector<int> order(length);
  std::iota(order.begin(), order.end(), 0);
  if (wants(Edit::Exchange) && length > 1) {
    const int first = choices.below(length - 1);
    std::swap(order[first], order[first + 1]);
  }
  const std::array places = {choices.below(length), choices.below(length)};

  return generator.generate_like(profile, choices, [&](Workspace& space, const Menu& menu) {
    Transplant first(parent, space, menu, choices);
    first.add_arguments(false);
    for (const int index : order) {
      const Statement& statement = parent.body[index];
      const auto here = [&](Edit edit) {
        return space.statements() < room &&
               ((edits[0] == edit && places[0] == index) || (edits[1] == edit && places[1] == index));
      };
      if (here(Edit::Insert)) first.insert_before(statement);
      if (here(Edit::Detour)) first.detour_before(statement);
      if (here(Edit::SwapOp)) {
        first.swap_op(statement);
      } else if (space.statements() < room) {
        first.copy(statement);
      }
    }
    if (!wants(Edit::Splice)) return;
    Transplant second(mate, space, menu, choices);
    second.add_arguments(true);
    for (const Statement& statement : mate.body) {
      if (space.statements() < room) second.copy(statement);
    }
  });
}

}  // namespace conform::selection
