#include "oracle/signature.h"

#include <fmt/core.h>

#include <algorithm>

namespace conform {
namespace {

constexpr std::size_t kLongestName = 80;

// FNV-1a: a finding keeps its name from night to night, which std::hash doesn't promise.
std::string digest(std::string_view text) {
  std::uint32_t hash = 0x811c9dc5;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x01000193;
  return fmt::format("{:06x}", hash >> 8);
}

std::string joined(std::vector<std::string> words) {
  words.erase(std::unique(words.begin(), words.end()), words.end());
  std::string name;
  for (const std::string& word : words) name += (name.empty() ? "" : "-") + word;
  return name.size() <= kLongestName ? name : name.substr(0, kLongestName - 7) + "-" + digest(name);
}

void make_set(std::vector<std::string>& words) {
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
}

// Compilers take each way of writing along a path of its own, so each counts as a role.
std::string role_word(const Statement& statement, const Flow::Action& action) {
  if (statement.form == Form::Out) return "out";
  if (statement.form == Form::InPlace && statement.spelling == Spelling::Operator) return "augmented";
  if (action.role == Role::Write && statement.spelling == Spelling::Subscript) return "assign";
  return std::string(to_string(action.role));
}

bool changes_a_view(const Flow& flow, int statement) {
  return std::ranges::any_of(flow.action(statement).changes, [&](NameId name) { return flow.is_view(name); });
}

// Whether a view of what the statement changes was made before it. A write through a view has a role of its
// own.
bool changes_a_base(const Case& program, const Flow& flow, const std::vector<bool>& slice, int statement) {
  for (const NameId changed : flow.action(statement).changes) {
    for (int i = 0; i < statement; ++i) {
      const auto is_its_view = [&](NameId name) {
        return name != changed && flow.is_view(name) && flow.share_memory(name, changed);
      };
      if (slice[i] && std::ranges::any_of(statement_at(program, i).results, is_its_view)) return true;
    }
  }
  return false;
}

// The role of the statement that breaks a precondition.
std::string illegal_role(const Case& program, const Flow& flow) {
  for (int i = 0; i < statement_count(program); ++i) {
    const Flow::Action& action = flow.action(i);
    if (!action.raises) continue;
    const Statement& statement = statement_at(program, i);
    const bool unused = action.changes.empty() && !uses_results(program, statement);
    return unused ? "unused" : role_word(statement, action);
  }
  return "call";
}

std::string symptom_class(const Case& program, const Flow& flow, const Symptom& symptom) {
  if (symptom.gap != Gap::None) return std::string(to_string(symptom.gap));
  if (symptom.is_wrong_result()) return "wrong";
  if (symptom.is_illegal_accepted()) return "accepted-" + illegal_role(program, flow);
  if (symptom.kind == Kind::Legality) return "raises-" + digest(symptom.error);
  if (symptom.kind == Kind::Alias) return symptom.side == Side::Eager ? "unshared" : "shared";
  if (symptom.kind == Kind::Stride) return "stride";
  return fmt::format("{}-{}", to_string(symptom.kind), to_string(symptom.side));
}

bool changes_anything(const Case& program, const Flow& flow) {
  for (int i = 0; i < statement_count(program); ++i) {
    if (!flow.action(i).changes.empty()) return true;
  }
  return false;
}

bool has_view(const Case& program, const Flow& flow) {
  for (int i = 0; i < statement_count(program); ++i) {
    if (flow.action(i).role == Role::View) return true;
  }
  return false;
}

// Where nothing is written, roles say nothing: a wrong result is then the op's own. Which results share
// memory is decided for all ops alike, and so is whether an unused one is run.
bool blames_ops(const Case& minimal, const Flow& flow, const Symptom& symptom) {
  if (symptom.gap != Gap::None || symptom.kind == Kind::Crash) return true;
  if (symptom.is_illegal_accepted() && illegal_role(minimal, flow) == "unused") return false;
  return (symptom.is_wrong_result() || symptom.is_illegal_accepted()) && !changes_anything(minimal, flow);
}

bool is_static_error(const Symptom& symptom) {
  return symptom.gap == Gap::None && symptom.kind == Kind::Legality && symptom.side == Side::Static;
}

// Static left every input as it was, and eager didn't.
bool drops_the_update(const Case& program, const Judgement& judgement) {
  const auto untouched = [&](const Observation& run) {
    return std::ranges::equal(program.inputs, run.inputs, [](const Input& input, const Array& last) {
      return input.value.dtype == last.dtype && input.value.shape == last.shape &&
             input.value.data == last.data;
    });
  };
  return untouched(judgement.execution.compiled) && !untouched(judgement.execution.eager);
}

}  // namespace

bool Outline::contains(const Outline& minimal) const {
  return symptom == minimal.symptom && std::ranges::includes(roles, minimal.roles) &&
         std::ranges::includes(ops, minimal.ops);
}

Outline outline_of(const Case& program, const Flow& flow, const Symptom& symptom) {
  Outline outline{.symptom = symptom_class(program, flow, symptom)};
  const bool located =
      symptom.tensor >= 0 || symptom.is_illegal_accepted() || symptom.gap == Gap::EagerAccepts;
  std::vector<NameId> roots;
  if (symptom.tensor >= 0) roots.push_back(name_of_tensor(program, symptom.tensor));
  const std::vector<bool> slice = flow.slice(program, roots);
  for (int i = 0; i < statement_count(program); ++i) {
    if (located && !slice[i]) continue;
    ++outline.statements;
    const Statement& statement = statement_at(program, i);
    outline.ops.emplace_back(statement.op->name);
    if (i < std::ssize(program.setup)) outline.roles.emplace_back("setup");
    const std::string role = role_word(statement, flow.action(i));
    outline.roles.push_back(role);
    if (changes_a_view(flow, i)) {
      outline.roles.push_back(role + "_view");
    } else if (changes_a_base(program, flow, slice, i)) {
      outline.roles.push_back(role + "_base");
    }
  }
  if (!program.warmup.empty()) outline.roles.emplace_back("warmup");
  if (program.dynamic) outline.roles.emplace_back("dynamic");
  make_set(outline.roles);
  make_set(outline.ops);
  return outline;
}

Outline pattern_of(const Case& minimal, const Symptom& symptom, Dialect dialect) {
  const Case program = single_assignment(minimal);
  const Flow flow(program, dialect);
  Outline pattern = outline_of(program, flow, symptom);
  if (is_static_error(symptom)) pattern.roles.clear();
  if (!blames_ops(program, flow, symptom)) pattern.ops.clear();
  return pattern;
}

std::string group_of(const Case& minimal, const Judgement& judgement, const Symptom& symptom,
                     Dialect dialect) {
  const Case program = single_assignment(minimal);
  const Flow flow(program, dialect);
  std::vector<std::string> words = {symptom_class(program, flow, symptom)};
  if (is_static_error(symptom)) return words[0];
  if (symptom.gap != Gap::None) return joined({words[0], op_names(program)});
  if (symptom.is_wrong_result() && drops_the_update(program, judgement)) words = {"dropped"};

  const int count = statement_count(program);
  const bool by_op = blames_ops(program, flow, symptom) && (count == 1 || !has_view(program, flow));
  for (int i = 0; i < count; ++i) {
    const Statement& statement = statement_at(program, i);
    const Flow::Action& action = flow.action(i);
    if (by_op) {
      words.push_back(called_name(statement));
    } else if (i < std::ssize(program.setup)) {
      words.emplace_back("setup");
    } else if (symptom.kind == Kind::Alias && !action.changes.empty()) {
      words.emplace_back("write");
    } else if (!action.raises) {
      // Where a write goes wrong only beside other statements, its spelling is seldom the cause.
      const bool alone = count == 1 || action.changes.empty() || action.role == Role::Pure;
      const std::string role = alone ? role_word(statement, action) : std::string(to_string(action.role));
      words.push_back(role + (changes_a_view(flow, i) ? "_view" : ""));
    }
  }
  if (!program.warmup.empty()) words.emplace_back("warmup");
  if (program.dynamic) words.emplace_back("dynamic");
  return joined(std::move(words));
}

std::string op_names(const Case& program) {
  std::vector<std::string> names;
  names.reserve(statement_count(program));
  for (int i = 0; i < statement_count(program); ++i) names.push_back(called_name(statement_at(program, i)));
  return names.empty() ? "nothing" : joined(std::move(names));
}

}  // namespace conform
