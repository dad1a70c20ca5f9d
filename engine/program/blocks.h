#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/program/program.h"

// A program is a flat list of statements, each with the clauses (block headers) that enclose it. These
// functions recover the block structure.
namespace conform {

// The statements in [begin, end). They are either one block or a single statement with no block at this
// depth.
struct Extent {
  int begin = 0;
  int middle = 0;  // Where the `else` starts, or `end`.
  int end = 0;
  std::size_t depth = 0;           // The index into Statement::clauses.
  const Clause* clause = nullptr;  // Null for a single statement. An `if` and its `else` are one extent.
};

// Splits the statements in [begin, end), which all lie within `depth` blocks, into their top-level extents.
std::vector<Extent> extents_of(std::span<const Statement> statements, int begin, int end, std::size_t depth);

// Returns every block, each before the blocks nested in it.
std::vector<Extent> blocks_of(std::span<const Statement> statements);

inline bool is_loop(const Clause& clause) {
  return clause.kind == Clause::Kind::For || clause.kind == Clause::Kind::While;
}

// Whether the statement is inside a branch or a loop.
bool is_conditional(const Statement& statement);

// Returns the statements up to and including index `last`, rewritten so that every block around that
// statement is entered unconditionally.
std::vector<Statement> path_to(std::span<const Statement> statements, int last);

// Whether the statement is a tensor op outside any block.
bool is_top_level_tensor_op(const Statement& statement);

// Returns an id greater than that of any clause of the statements.
int unused_clause_id(std::span<const Statement> statements);

// The names that a statement and its clauses read or write to.
std::vector<NameId> uses_of(const Statement& statement);
void rename_uses(Statement& statement, const std::function<NameId(NameId)>& renamed);

// Like `rename_uses`, but also renames the names that the statement assigns.
void rename_all(Statement& statement, const std::function<NameId(NameId)>& renamed);

// Whether the statement is an augmented assignment such as `x += 1`, which Python treats as assigning `x`.
inline bool is_augmented(const Statement& statement) {
  return statement.spelling == Spelling::Operator && statement.form == Form::InPlace;
}

// The names that a statement and its clauses assign.
std::vector<NameId> assigned_by(const Statement& statement);

// Tracks definite assignment: which names are assigned on every path to a statement.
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

// Prints a block header such as "if c:" or "for i in range(3):". `no_grad` is how to spell that function.
std::string print_clause(const Clause& clause, std::span<const std::string> names,
                         std::string_view no_grad = "no_grad");

}  // namespace conform
