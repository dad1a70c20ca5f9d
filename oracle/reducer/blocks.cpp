// Removes blocks. It replaces a `with` by its body and a branch or a `try` with one of its arms, unrolls a
// few iterations of a loop, and turns the framework's `cond` or `while_loop` into Python's `if` or `while`.

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/parser.h"
#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

constexpr int kMostIterations = 3;

// An assignment of the value that a `for` loop's counter has in that iteration. A bound that is not a literal
// is assumed to have its default.
Statement counter_at(const Clause& clause, int iteration, std::vector<std::string>& names) {
  const auto bound = [&](std::size_t at, std::int64_t usual) {
    const bool is_known =
        clause.args.size() > std::max<std::size_t>(at, 1) && clause.args[at].is(Arg::Kind::Int);
    return is_known ? std::clamp<std::int64_t>(clause.args[at].integer, -1000, 1000) : usual;
  };
  return parse_statement(fmt::format("{} = {}", names[clause.counter], bound(0, 0) + iteration * bound(2, 1)),
                         names, {.format = 2});
}

// Replaces the block with `iterations` copies of its statements from `begin` up to `end`.
Edit unwrap(Step::Phase phase, const Extent& block, int begin, int end, int iterations) {
  return [=](Draft& draft) {
    std::vector<Statement>& statements = statements_in(draft.program, phase);
    const std::vector<Clause> clauses = statements[block.begin].clauses;
    const auto depth = static_cast<std::ptrdiff_t>(block.depth);
    std::vector<Statement> inside;
    for (int iteration = 0; iteration < iterations; ++iteration) {
      if (clauses[depth].counter != kNoName) {
        inside.push_back(counter_at(clauses[depth], iteration, draft.program.names));
        inside.back().clauses.assign(clauses.begin(), clauses.begin() + depth);
      }
      const int first_id = iteration * unused_clause_id(statements);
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
      if (is_context(*block.clause)) continue;
      edits.push_back(unwrap(phase, block, block.middle, block.end, 1));
      for (int iterations = 2; iterations <= kMostIterations && is_loop(*block.clause); ++iterations)
        edits.push_back(unwrap(phase, block, block.begin, block.end, iterations));
      edits.emplace_back([phase, block](Draft& next) {
        for (int at = block.begin; at < block.end; ++at)
          statements_in(next.program, phase)[at].clauses[block.depth].is_op = false;
      });
    }
  }
  return edits;
}

}  // namespace conform::reducer
