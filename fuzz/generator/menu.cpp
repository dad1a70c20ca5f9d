#include "fuzz/generator/menu.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "engine/ops/pointwise.h"
#include "fuzz/generator/odds.h"

namespace conform {
namespace {

// With a narrow scope, it can take many draws to find an allowed op.
constexpr int kMostDraws = 200;

// The weights follow how often each family appears in public bug reports.
int family_weight(Family family) {
  const std::map<Family, int> weights = {
      {Family::Subscripts, 7}, {Family::Arithmetic, 7}, {Family::Views, 7},    {Family::Copies, 5},
      {Family::Reshapes, 4},   {Family::Indexing, 3},   {Family::Logic, 3},    {Family::Reductions, 3},
      {Family::Joins, 3},      {Family::Regions, 2},    {Family::Functions, 2}};
  const auto found = weights.find(family);
  return found == weights.end() ? 1 : found->second;
}

bool has_identity(const Op& op) { return op.formula != nullptr && op.formula->identity.has_value(); }

int entry_weight(const Op& op, Form form, Spelling spelling) {
  const bool everyday =
      op.formula != nullptr ? has_identity(op) : op.has(kOverwrites) || spelling == Spelling::Subscript;
  const int way = form == Form::Out ? 1 : spelling == Spelling::Function ? 2 : 4;
  // Dozens of ops permute or slice, but only one or two repeat elements or reinterpret the dtype.
  if (op.has(kExpandsOrBitcasts)) return way * 8;
  return way * (everyday ? 4 : 1);
}

}  // namespace

Action action_of(const Op& op, Role role) {
  // A cast aliases its operand only when it changes nothing, so it counts as a computation.
  if (role == Role::Pure || (role == Role::MaybeView && op.has(kKeepsOrder))) return Action::Compute;
  if (role == Role::View || role == Role::MaybeView) return Action::View;
  return role == Role::Metadata ? Action::Reshape : Action::Write;
}

Menu::Menu(Dialect dialect, const std::vector<std::string>& only, bool restricted)
    : restricted_(restricted || !only.empty()) {
  for (const std::string& name : only) {
    if (std::ranges::none_of(find_ops(name), [&](const Op* op) { return op->in(dialect).calls != 0; })) {
      throw std::invalid_argument(fmt::format("the {} dialect has no op '{}'", to_string(dialect), name));
    }
  }
  for (std::span<const Op> rest = op_table(); !rest.empty();) {
    const auto count = static_cast<std::size_t>(std::ranges::count(rest, rest.front().family, &Op::family));
    add_family(dialect, rest.first(count), only);
    rest = rest.subspan(count);
  }
}

void Menu::add_family(Dialect dialect, std::span<const Op> family, const std::vector<std::string>& only) {
  std::array<std::vector<std::pair<Entry, int>>, kActions> found;
  std::array<int, kActions> totals{};
  int total = 0;
  for (const Op& op : family) {
    const bool wanted = !restricted_ || std::ranges::count(only, op.name) > 0;
    for (const Form form : {Form::Plain, Form::InPlace, Form::Out}) {
      for (const Spelling spelling : {Spelling::Method, Spelling::Function, Spelling::Operator,
                                      Spelling::Attribute, Spelling::Subscript}) {
        if ((op.in(dialect).calls & call_of(form, spelling)) == 0) continue;
        const Statement probe{&op, form, spelling, std::vector<Arg>(op.parameters.size())};
        const Role role = role_of(probe, dialect);
        if (!wanted && role != Role::View) continue;
        const auto action = static_cast<int>(restricted_ && wanted ? Action::Compute : action_of(op, role));
        const int weight = restricted_ ? 1 : entry_weight(op, form, spelling);
        found[action].push_back({{&op, form, spelling}, weight});
        totals[action] += weight;
        total += weight;
      }
    }
  }
  // An action that only a few of the family's ops have gets a smaller share.
  for (int action = 0; action < kActions; ++action) {
    const int share = 150 * family_weight(family.front().family);
    for (const auto& [entry, weight] : found[action]) {
      const int copies =
          restricted_ ? 1 : (2 * share * weight / std::max(totals[action], total * 2 / 3) + 1) / 2;
      weighted_indices_[action].insert(weighted_indices_[action].end(), std::max(copies, 1),
                                       static_cast<std::uint16_t>(entries_.size()));
      entries_.push_back(entry);
    }
  }
}

bool Menu::offers(const Statement& statement) const {
  return !restricted_ || std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.op == statement.op && entry.form == statement.form && entry.spelling == statement.spelling;
  });
}

Action Menu::draw_action(Choices& choices, const Policy& policy) const {
  if (restricted_)
    return choices.percent(odds::statements::kViewBesideNamedOps) ? Action::View : Action::Compute;
  const std::array<int, kActions>& weights = policy.actions;
  int action = 0;
  for (int rest = choices.below(weights[0] + weights[1] + weights[2] + weights[3]); rest >= weights[action];)
    rest -= weights[action++];
  return static_cast<Action>(action);
}

// Makes up to `tries` further draws to find an op that it prefers.
template <class Prefers>
Statement Menu::draw_preferring(Prefers prefers, int tries, Choices& choices, const Policy& policy,
                                Action action) const {
  const std::vector<std::uint16_t>& indices = weighted_indices_[static_cast<int>(action)];
  if (indices.empty()) return {};
  const auto any = [&] { return &entries_[choices.pick(indices)]; };
  for (int draws = 0; draws < kMostDraws; ++draws) {
    const Entry* entry = any();
    for (int left = tries; left > 0 && !restricted_ && !prefers(*entry->op); --left) entry = any();
    if (policy.allows({entry->op, entry->form}))
      return {entry->op, entry->form, entry->spelling, std::vector<Arg>(entry->op->parameters.size())};
  }
  return {};
}

Statement Menu::draw(Choices& choices, const Policy& policy, Action action) const {
  if (action != Action::View && choices.percent(policy.focused))
    return draw_among(policy.focus, choices, policy, action);
  const auto is_allowed = [&](const Op& op) { return (bit_of(op.family) & policy.families) != 0; };
  return draw_preferring(is_allowed, 3, choices, policy, action);
}

Statement Menu::draw_among(unsigned families, Choices& choices, const Policy& policy, Action action) const {
  // Softmax and `dot` are reductions to a compiler, although they belong to linear algebra.
  const bool accumulates = choices.percent(policy.accumulating);
  if (accumulates && (families & bit_of(Family::Reductions)) != 0) families |= bit_of(Family::LinearAlgebra);
  const bool everyday = choices.percent(policy.everyday);
  const auto is_wanted = [&](const Op& op) {
    return (bit_of(op.family) & families) != 0 && (!accumulates || op.has(kAccumulates)) &&
           (!everyday || has_identity(op));
  };
  return draw_preferring(is_wanted, kMostDraws, choices, policy, action);
}

}  // namespace conform
