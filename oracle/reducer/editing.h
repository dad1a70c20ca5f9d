#pragma once

#include <functional>
#include <set>
#include <vector>

#include "oracle/reducer/pass.h"

// Helpers from which the passes build their edits.
namespace conform::reducer {

// Replaces every use of `from` with `to`. If `from` is a parameter and `to` is not, `to` becomes one.
void replace_uses(Draft& draft, NameId from, NameId to);

// Removes the statements that `kept` doesn't mark. Users of a removed write's result get its destination
// instead.
void keep_statements(Draft& draft, const Analysis& analysis, const std::vector<bool>& kept);
void erase_statement(Case& program, int index);

// Folding replaces a statement with the values that it computed: its results become inputs, and a write to an
// input becomes that input's initial data. The analysis must have been made with values.
bool can_fold(const Case& program, const Analysis& analysis, int index);
void fold(Draft& draft, const Analysis& analysis, int index);

// Keeps only these statements of the body, and the views that they use. Other statements are folded if a kept
// one needs their result, and removed otherwise. A kept result that only removed statements used is returned.
// The draft's witness is cleared.
void keep_only(Draft& draft, const Analysis& analysis, const std::vector<int>& statements);

// Makes a case out of one statement, which returns the statement's results. Its operands become inputs with
// the values that they had. Returns nothing if an operand has no known value.
std::optional<Case> isolated(const Analysis& analysis, int index);

// Adds an input in place of the result of a removed statement. The input requires a gradient if that result
// depended on a leaf.
void add_input(Case& program, const Analysis& analysis, NameId name, Array value);

// Replaces a statement. The new one is inside the same blocks as the old one.
void replace_statement(Case& program, int index, Statement statement);

// Removes the inputs and parameters that nothing uses, except the witness.
void drop_unused_inputs(Draft& draft);

// Null if the name is not an input.
Array* input_value(Case& program, NameId name);

// Removes everything that uses a name that is undefined on some path, and sorts the inputs by name.
void prune(Case& program);

// Whether the case reads, writes or returns the name.
bool is_used(const Case& program, NameId name);

// Crops an array to a shape of the same rank, keeping its first or last elements. If the shape is larger in
// any dimension, the result is all zeros.
Array cropped(const Array& array, const Dims& shape, bool keep_last = false);

// A dimension above this size is shrunk in large steps only.
inline constexpr std::int64_t kLongSize = 128;

// The sizes to try in place of `size`. An empty dimension is not simpler than others, so it is tried with
// size 1.
std::set<std::int64_t> simpler_sizes(std::int64_t size);

// Whether a case file would have to list more than kMostListed elements for the array.
bool needs_long_list(const Array& array);

// Returns the array itself unless it needs a long list. Otherwise returns one whose elements follow a rule,
// lie in about the same range, and are distinct if the array's are.
Array without_long_list(Array array);

// An array whose elements count up from `first`. Bools alternate.
Array counting(DType dtype, const Dims& shape, int first);

// Calls visit(arg, type) on each number and dtype among the arguments, inside lists and slices too, with the
// type of its parameter.
void for_each_literal(Statement& statement, const std::function<void(Arg&, Parameter::Type)>& visit);

struct Literal {
  Arg arg;
  Parameter::Type type;

  // Whether it is a dimension, a size or an index, rather than something to compute with.
  bool is_position() const {
    using enum Parameter::Type;
    return arg.is(Arg::Kind::Int) && type != Operand && type != Scalar && type != Data;
  }
};
std::vector<Literal> literals_of(Statement statement);

// Replaces the literal at `index` in the order of `literals_of`.
void set_literal(Statement& statement, int index, const Arg& value);

}  // namespace conform::reducer
