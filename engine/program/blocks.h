#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/program/program.h"

// The blocks that a list of statements forms by their clauses.
namespace conform {

// Statements from `begin` up to `end`: a block, or one statement that is in no further block.
struct Extent {
  int begin = 0;
  int middle = 0;  // Where the `else` starts, or `end`.
  int end = 0;
  std::size_t depth = 0;           // Its place in Statement::clauses.
  const Clause* clause = nullptr;  // Null for a statement. An If or an Else stands for both.
};

// What lies directly in a run of statements that are all so many blocks deep.
std::vector<Extent> extents_of(std::span<const Statement> statements, int begin, int end, std::size_t depth);

// Every block, the outer ones first.
std::vector<Extent> blocks_of(std::span<const Statement> statements);

inline bool is_loop(const Clause& clause) {
  return clause.kind == Clause::Kind::For || clause.kind == Clause::Kind::While;
}

// Whether a branch or a loop decides how often it runs.
bool is_conditional(const Statement& statement);

// The statements up to and with number `last`, with every block around that one entered.
std::vector<Statement> path_to(std::span<const Statement> statements, int last);

// Whether it is a tensor op, and in no block.
bool is_straight(const Statement& statement);

// Greater than the id of any of their clauses.
int unused_clause_id(std::span<const Statement> statements);

// The names that a statement and its clauses read or write to.
std::vector<NameId> uses_of(const Statement& statement);
void rename_uses(Statement& statement, const std::function<NameId(NameId)>& renamed);

// Those, and the names that it assigns.
void rename_all(Statement& statement, const std::function<NameId(NameId)>& renamed);

// Whether it is written `x += 1`, which to Python assigns `x`.
inline bool is_augmented(const Statement& statement) {
  return statement.spelling == Spelling::Operator && statement.form == Form::InPlace;
}

// The names that it and its clauses assign.
std::vector<NameId> assigned_by(const Statement& statement);

// Which names are assigned on every path to a statement.
class Assignments {
 public:
  explicit Assignments(std::size_t names) : paths_(names) {}
  void add(NameId name, std::span<const Clause> clauses = {});
  bool has(NameId name, std::span<const Clause> clauses = {}) const;

 private:
  using Path = std::vector<std::pair<int, Clause::Kind>>;
  static Path path_of(std::span<const Clause> clauses);
  std::vector<std::vector<Path>> paths_;
};

// "no_grad", "branch", "loop", "cond" or "while_loop"
std::string block_name(const Clause& clause);

// "if c:", "for i in range(3):". `no_grad` is the name of that function.
std::string print_clause(const Clause& clause, std::span<const std::string> names,
                         std::string_view no_grad = "no_grad");

}  // namespace conform
