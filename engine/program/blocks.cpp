#include "engine/program/blocks.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/printer.h"
#include "engine/program/signature.h"

namespace conform {
namespace {

void add_blocks(std::span<const Statement> statements, int begin, int end, std::size_t depth,
                std::vector<Extent>& blocks) {
  for (const Extent& extent : extents_of(statements, begin, end, depth)) {
    if (extent.clause == nullptr) continue;
    blocks.push_back(extent);
    add_blocks(statements, extent.begin, extent.end, depth + 1, blocks);
  }
}

// Returns a clause whose block always runs: once, unless it is a `for` with constant bounds. That stays as it
// is, because tracing unrolls it and no compiler sees an iteration that doesn't run.
Clause always_entered(Clause clause) {
  if (is_context(clause)) return clause;
  if (clause.kind != Clause::Kind::For)
    return {.kind = Clause::Kind::NoGrad, .id = clause.id};  // A block that runs exactly once.
  const auto is_constant = [](const Arg& bound) { return !bound.is(Arg::Kind::Name); };
  if (std::ranges::all_of(clause.args, is_constant)) return clause;
  const bool has_start = clause.args.size() > 1 && is_constant(clause.args[0]);
  const std::int64_t start = has_start ? std::min(clause.args[0].integer, INT64_MAX - 1) : 0;
  clause.args = {Arg::of_int(start), Arg::of_int(start + 1)};
  return clause;
}

}  // namespace

std::vector<Extent> extents_of(std::span<const Statement> statements, int begin, int end, std::size_t depth) {
  std::vector<Extent> extents;
  for (int at = begin; at < end; ++at) {
    const Clause* clause = depth < statements[at].clauses.size() ? &statements[at].clauses[depth] : nullptr;
    const Clause* open = extents.empty() ? nullptr : extents.back().clause;
    if (clause == nullptr || open == nullptr || open->id != clause->id)
      extents.push_back({at, at, at, depth, clause});
    extents.back().end = at + 1;
    if (clause == nullptr || !is_second_arm(*clause)) extents.back().middle = at + 1;
  }
  return extents;
}

std::vector<Extent> blocks_of(std::span<const Statement> statements) {
  std::vector<Extent> blocks;
  add_blocks(statements, 0, static_cast<int>(statements.size()), 0, blocks);
  return blocks;
}

bool is_conditional(const Statement& statement) {
  return !std::ranges::all_of(statement.clauses, is_context);
}

std::vector<Statement> path_to(std::span<const Statement> statements, int last) {
  const std::vector<Clause>& taken = statements[last].clauses;
  std::vector<Statement> path;
  for (Statement statement : statements.first(last + 1)) {
    bool is_in_other_arm = false;
    for (Clause& clause : statement.clauses) {
      const auto same = std::ranges::find(taken, clause.id, &Clause::id);
      if (same == taken.end()) continue;
      is_in_other_arm = is_in_other_arm || same->kind != clause.kind;
      clause = always_entered(std::move(clause));
    }
    if (!is_in_other_arm) path.push_back(std::move(statement));
  }
  return path;
}

bool is_top_level_tensor_op(const Statement& statement) {
  return statement.clauses.empty() && !is_python_op(statement);
}

int unused_clause_id(std::span<const Statement> statements) {
  int id = 0;
  for (const Statement& statement : statements) {
    for (const Clause& clause : statement.clauses) id = std::max(id, clause.id + 1);
  }
  return id;
}

std::vector<NameId> uses_of(const Statement& statement) {
  std::vector<NameId> names;
  const auto add = [&](const Arg& arg) { names.push_back(arg.name()); };
  for (const Clause& clause : statement.clauses) for_each_name(clause.args, add);
  for_each_name(statement.args, add);
  if (statement.out != kNoName) names.push_back(statement.out);
  return names;
}

void rename_uses(Statement& statement, const std::function<NameId(NameId)>& renamed) {
  const auto rename = [&](Arg& arg) { arg.integer = renamed(arg.name()); };
  for (Clause& clause : statement.clauses) for_each_name(clause.args, rename);
  for_each_name(statement.args, rename);
  if (statement.out != kNoName) statement.out = renamed(statement.out);
}

void rename_all(Statement& statement, const std::function<NameId(NameId)>& renamed) {
  rename_uses(statement, renamed);
  for (Clause& clause : statement.clauses) {
    if (clause.counter != kNoName) clause.counter = renamed(clause.counter);
  }
  for (NameId& result : statement.results) {
    if (result != kNoName) result = renamed(result);
  }
}

std::vector<NameId> assigned_by(const Statement& statement) {
  std::vector<NameId> names = statement.results;
  for (const Clause& clause : statement.clauses) {
    if (clause.counter != kNoName) names.push_back(clause.counter);
  }
  return names;
}

Assignments::Path Assignments::path_of(std::span<const Clause> clauses) {
  Path path;
  for (const Clause& clause : clauses) {
    if (!is_context(clause)) path.emplace_back(clause.id, is_second_arm(clause));
  }
  return path;
}

void Assignments::add(NameId name, std::span<const Clause> clauses) {
  Path path = path_of(clauses);
  while (!path.empty() && path.back().second) {
    Path other = path;
    other.back().second = false;
    if (std::ranges::count(paths_[name], other) == 0) break;
    path.pop_back();
  }
  paths_[name].push_back(std::move(path));
}

bool Assignments::has(NameId name, std::span<const Clause> clauses) const {
  const Path here = path_of(clauses);
  return std::ranges::any_of(
      paths_[name], [&](const Path& path) { return std::ranges::mismatch(path, here).in1 == path.end(); });
}

std::string block_name(const Clause& clause) {
  using enum Clause::Kind;
  if (clause.kind == NoGrad) return "no_grad";
  if (clause.kind == Autocast) return clause.args.empty() ? "autocast-off" : "autocast";
  if (clause.kind == Checkpoint) return "checkpoint";
  if (handles_errors(clause)) return clause.kind == Try ? "try" : "except";
  if (clause.is_op) return is_loop(clause) ? "while_loop" : "cond";
  return is_loop(clause) ? "loop" : "branch";
}

std::string_view place_in_block(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kPlaces = {
      {"no_grad", "under no_grad"},
      {"autocast", "under autocast"},
      {"autocast-off", "with autocast switched off"},
      {"checkpoint", "in a checkpointed region"},
      {"try", "in a try block"},
      {"except", "in an except block"},
      {"while_loop", "in a while_loop"},
      {"cond", "in a cond"},
      {"loop", "in a loop"},
      {"branch", "in a branch"}};
  return kPlaces.contains(name) ? kPlaces.at(name) : "";
}

std::string print_clause(const Clause& clause, std::span<const std::string> names) {
  using enum Clause::Kind;
  const std::string args =
      clause.args.empty() ? "" : print_arg(Arg::of_list(clause.args, Arg::Brackets::Bare), names);
  switch (clause.kind) {
    case NoGrad:
    case Checkpoint:
      return fmt::format("with {}():", block_name(clause));
    case Autocast:
      return fmt::format("with autocast({}):", args.empty() ? "enabled=False" : args);
    case For:
      return fmt::format("for {} in range({}):", names[clause.counter], args);
    case While:
      return fmt::format("{} {}:", clause.is_op ? "while_loop" : "while", args);
    case If:
      return fmt::format("{} {}:", clause.is_op ? "cond" : "if", args);
    case Else:
      return "else:";
    case Try:
      return "try:";
    case Except:
      break;
  }
  return "except Exception:";
}

Clause first_arm(Clause clause) {
  if (is_second_arm(clause)) clause.kind = handles_errors(clause) ? Clause::Kind::Try : Clause::Kind::If;
  return clause;
}

Clause second_arm(Clause clause) {
  clause.kind = handles_errors(clause) ? Clause::Kind::Except : Clause::Kind::Else;
  return clause;
}

}  // namespace conform
