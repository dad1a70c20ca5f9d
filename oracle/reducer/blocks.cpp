// Removes blocks: one arm takes the place of a branch, a few turns that of a loop, and Python's own `if` or
// `while` that of the framework's op.

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/parser.h"
#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

constexpr int kMostTurns = 3;

// What a `for` would give its counter on that turn, as far as the text tells.
Statement counter_at(const Clause& clause, int turn, std::vector<std::string>& names) {
  const auto bound = [&](std::size_t at, std::int64_t usual) {
    const bool is_known =
        clause.args.size() > std::max<std::size_t>(at, 1) && clause.args[at].is(Arg::Kind::Int);
    return is_known ? std::clamp<std::int64_t>(clause.args[at].integer, -1000, 1000) : usual;
  };
  return parse_statement(fmt::format("{} = {}", names[clause.counter], bound(0, 0) + turn * bound(2, 1)),
                         names, {.format = 2});
}

// The statements from `begin` up to `end`, so many times, in place of the block.
Edit unwrap(Step::Phase phase, const Extent& block, int begin, int end, int turns) {
  return [=](Draft& draft) {
    std::vector<Statement>& statements = statements_in(draft.program, phase);
    const std::vector<Clause> clauses = statements[block.begin].clauses;
    const auto depth = static_cast<std::ptrdiff_t>(block.depth);
    std::vector<Statement> inside;
    for (int turn = 0; turn < turns; ++turn) {
      if (clauses[depth].counter != kNoName) {
        inside.push_back(counter_at(clauses[depth], turn, draft.program.names));
        inside.back().clauses.assign(clauses.begin(), clauses.begin() + depth);
      }
      const int first_id = turn * unused_clause_id(statements);
      for (int at = begin; at < end; ++at) {
        std::vector<Clause>& own = inside.emplace_back(statements[at]).clauses;
        for (auto inner = own.erase(own.begin() + depth); inner != own.end(); ++inner) inner->id += first_id;
      }
    }
    statements.insert(statements.erase(statements.begin() + block.begin, statements.begin() + block.end),
                      inside.begin(), inside.end());
  };
}

}  // namespace

Edits blocks(const Draft& draft, const Analysis& /*analysis*/) {
  Edits edits;
  for (const Step::Phase phase : {Step::Phase::Call, Step::Phase::Setup, Step::Phase::After}) {
    for (const Extent& block : blocks_of(statements_in(draft.program, phase))) {
      edits.push_back(unwrap(phase, block, block.begin, block.middle, 1));
      if (block.clause->kind == Clause::Kind::NoGrad) continue;
      edits.push_back(unwrap(phase, block, block.middle, block.end, 1));
      for (int turns = 2; turns <= kMostTurns && is_loop(*block.clause); ++turns)
        edits.push_back(unwrap(phase, block, block.begin, block.end, turns));
      edits.emplace_back([phase, block](Draft& next) {
        for (int at = block.begin; at < block.end; ++at)
          statements_in(next.program, phase)[at].clauses[block.depth].is_op = false;
      });
    }
  }
  return edits;
}

}  // namespace conform::reducer
