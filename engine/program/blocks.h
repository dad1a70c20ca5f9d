#pragma once

#include <algorithm>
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
  int middle = 0;  // Where the second arm starts, or `end`.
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

// Whether the clause is a `with`, whose block runs exactly once.
inline bool is_context(const Clause& clause) {
  using enum Clause::Kind;
  return clause.kind == NoGrad || clause.kind == Autocast || clause.kind == Checkpoint;
}

inline bool handles_errors(const Clause& clause) {
  return clause.kind == Clause::Kind::Try || clause.kind == Clause::Kind::Except;
}

// Whether the clause is the `else` of an `if` or the `except` of a `try`.
inline bool is_second_arm(const Clause& clause) {
  return clause.kind == Clause::Kind::Else || clause.kind == Clause::Kind::Except;
}

// The two headers of a branch or a `try`, given either one.
Clause first_arm(Clause clause);
Clause second_arm(Clause clause);

inline bool is_inside(const Statement& statement, Clause::Kind kind) {
  return std::ranges::count(statement.clauses, kind, &Clause::kind) > 0;
}

// Whether the statement is inside a branch, a loop, a `try` or an `except`.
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
  using Path =
      std::vector<std::pair<int, bool>>;  // Each block's id, and whether the path takes its second arm.
  static Path path_of(std::span<const Clause> clauses);
  std::vector<std::vector<Path>> paths_;
};

// The word for the block in a cause's pattern, such as "no_grad" or "loop".
std::string block_name(const Clause& clause);

// Says where a statement in a block of that name is: "under no_grad", "in a loop". It is empty for any other
// word.
std::string_view place_in_block(std::string_view name);

// Prints a block header such as "if c:" or "for i in range(3):". For a second arm it prints "else:" or the
// like.
std::string print_clause(const Clause& clause, std::span<const std::string> names);

}  // namespace conform
