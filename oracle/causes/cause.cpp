#include "oracle/causes/cause.h"

#include <algorithm>

namespace conform {
namespace {

constexpr std::size_t kMostShowings = 32;

// What is left of a pattern without the order and the links of its steps, which vary among a bug's showings.
struct Gist {
  explicit Gist(const Pattern& pattern) : conditions(pattern.conditions) {
    const bool aliased = std::ranges::any_of(pattern.memories,
                                             [](const Words& traits) { return has_word(traits, "aliased"); });
    if (aliased) add_word(conditions, "aliased");
    for (const Pattern::Step& step : pattern.steps) {
      // Such a statement only keeps its argument in the graph.
      if (aliased && has_word(step.traits, "unused")) continue;
      add_word(roles, step.role);
      if (!step.ops.empty()) essential.push_back(step.ops);
    }
  }

  Words conditions;
  Words roles;
  std::vector<Words> essential;  // The ops of each step that not any op of its role could take.
};

Words families_of(const Words& ops) {
  Words families;
  for (const std::string& name : ops) {
    for (const Op* op : find_ops(name)) add_word(families, std::string(op->family));
  }
  return families;
}

// Whether each essential step of `part` has its like in `whole`.
bool needs_ops_of(const Gist& part, const Gist& whole, bool by_family) {
  return std::ranges::all_of(part.essential, [&](const Words& ours) {
    return std::ranges::any_of(whole.essential, [&](const Words& theirs) {
      return !(by_family ? common_words(families_of(ours), families_of(theirs)) : common_words(ours, theirs))
                  .empty();
    });
  });
}

// The same roles in the same order, on memory that is shared in the same way.
bool have_one_build(const Pattern& a, const Pattern& b) {
  return a.memories == b.memories && std::ranges::equal(a.steps, b.steps, [](const auto& x, const auto& y) {
           return x.role == y.role && x.memory == y.memory && x.reads == y.reads;
         });
}

// For showings in one stage that go with the same passes.
bool are_alike(const Showing& x, const Showing& y, bool pass_blamed) {
  Gist a(x.pattern);
  Gist b(y.pattern);
  // Aliased arguments turn writes into other ops, which may then meet a pass's bug.
  const bool may_alias = pass_blamed && x.symptom == y.symptom;
  if (may_alias ? x.pattern.conditions != y.pattern.conditions : a.conditions != b.conditions) return false;
  // A single op can fail in many ways. Under special conditions, or in a chain, an error and a wrong result
  // are often one mistake.
  const bool plain = a.conditions.empty() && std::min(x.pattern.steps.size(), y.pattern.steps.size()) < 2;
  if (plain && (x.is_failure() || y.is_failure()) && (x.symptom != y.symptom || x.error != y.error))
    return false;

  if (pass_blamed) {
    // What a pass gets wrong about one op shows in an input, in an output or as shared memory.
    const bool need_the_same = !a.essential.empty() && !b.essential.empty() && needs_ops_of(a, b, false) &&
                               needs_ops_of(b, a, false);
    if (need_the_same && a.roles == b.roles && !x.is_failure() && !y.is_failure()) return true;
    const bool symptoms_fit =
        x.symptom == y.symptom || (!a.conditions.empty() && x.is_failure() != y.is_failure());
    const bool ops_fit = needs_ops_of(a, b, true) || needs_ops_of(b, a, true);
    const bool built_alike = x.pattern.steps.size() > 1 && have_one_build(x.pattern, y.pattern);
    return (symptoms_fit && ops_fit && a.roles == b.roles) || (built_alike && (symptoms_fit || ops_fit));
  }
  if (a.essential.empty() != b.essential.empty()) return false;
  if (a.essential.empty()) {
    // What goes wrong with the arguments shows in whatever reads them.
    for (Gist* gist : {&a, &b}) {
      if (!gist->conditions.empty()) std::erase(gist->roles, "pure");
    }
    return a.roles == b.roles;
  }
  if (x.symptom == y.symptom && x.pattern.steps.size() > 2 && have_one_build(x.pattern, y.pattern))
    return true;
  // An op that merely meets an earlier one's error is no link to that op's own wrong results.
  if (x.is_failure() != y.is_failure() && a.conditions.empty())
    return needs_ops_of(a, b, false) && needs_ops_of(b, a, false);
  return needs_ops_of(a, b, false) || needs_ops_of(b, a, false);
}

bool has_no_effect(const Case& program, const Flow& flow, int index) {
  const auto is_shown = [&](NameId changed) {
    const auto shares = [&](NameId name) { return flow.share_memory(name, changed); };
    return std::ranges::any_of(program.args, shares) || std::ranges::any_of(program.returns, shares);
  };
  return !uses_results(program, statement_at(program, index)) &&
         std::ranges::none_of(flow.action(index).changes, is_shown);
}

}  // namespace

std::string symptom_word(const Symptom& symptom) {
  if (symptom.kind == Kind::Mutation) return "mutated";
  if (symptom.is_wrong_result()) return "wrong";
  if (symptom.kind == Kind::Legality) return symptom.is_illegal_accepted() ? "accepted" : "raises";
  if (symptom.kind == Kind::Alias) return symptom.side == Side::Eager ? "unshared" : "shared";
  return std::string(to_string(symptom.kind));
}

std::string error_of(const Case& program, const Flow& flow, const Judgement& judgement,
                     const Symptom& symptom) {
  if (symptom.kind != Kind::Legality) return {};
  for (int i = 0; symptom.is_illegal_accepted() && i < statement_count(program); ++i) {
    if (flow.action(i).raises && has_no_effect(program, flow, i)) return "unused";
  }
  // On builtin, eager mode is the engine, whose errors start with the place and the op.
  const bool engines = judgement.execution.eager.error == judgement.reference.observation.error;
  return symptom.is_illegal_accepted() && !engines ? framework_error(judgement) : symptom.error;
}

bool same_cause(const Cause& a, const Cause& b) {
  if (a.stage != b.stage) return false;
  if (!a.model.empty() && !b.model.empty()) {
    if (a.model != b.model) return false;
    if (a.passes == b.passes || a.trusts_model() || b.trusts_model()) return true;
  }
  if (a.model != b.model && a.passes.empty() && (a.is_its_model() || b.is_its_model())) return false;
  for (const Showing& x : a.showings) {
    for (const Showing& y : b.showings) {
      if (!x.error.empty() && x.symptom == y.symptom && x.error == y.error) return true;
      if (x.symptom == "accepted" || y.symptom == "accepted") continue;
      if (a.passes == b.passes && are_alike(x, y, !a.passes.empty())) return true;
    }
  }
  return false;
}

void absorb(Cause& cause, const Cause& other) {
  if (cause.model != other.model) cause.model_is_complete = false;
  if (cause.model.empty() || cause.model == other.model) {
    cause.model = other.model;
    cause.model_record.forecasts += other.model_record.forecasts;
    cause.model_record.borne_out += other.model_record.borne_out;
  }
  for (const Showing& showing : other.showings) {
    if (cause.showings.size() < kMostShowings && std::ranges::count(cause.showings, showing) == 0)
      cause.showings.push_back(showing);
  }
  for (const std::string& op : other.seen_with) add_word(cause.seen_with, op);
}

}  // namespace conform
