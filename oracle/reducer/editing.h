#pragma once

#include <functional>
#include <vector>

#include "oracle/reducer/pass.h"

// What the passes' edits are made of.
namespace conform::reducer {

// Every use of `from` becomes one of `to`, which the function is given if it lacks it.
void replace_uses(Draft& draft, NameId from, NameId to);

// Drops the statements that are not kept. The result of a dropped write is its destination from then on.
void keep_statements(Draft& draft, const Analysis& analysis, const std::vector<bool>& kept);
void erase_statement(Case& program, int index);

// Replaces a statement by what it computed: its results become inputs, and its write to an input becomes that
// input's data. The analysis must have the values.
bool can_fold(const Case& program, const Analysis& analysis, int index);
void fold(Draft& draft, const Analysis& analysis, int index);

// Keeps these statements of the body, and the views through which they reach their memory. Any other gives
// way to its value. What the others used is returned, and the draft has no witness.
void keep_only(Draft& draft, const Analysis& analysis, const std::vector<int>& statements);

// A statement as a case of its own, which returns what it makes. Its operands become inputs, with the values
// that they had. Nothing if one has no value.
std::optional<Case> isolated(const Analysis& analysis, int index);

// Makes a name an input, in place of a statement that has gone. It is a leaf if that followed one.
void add_input(Case& program, const Analysis& analysis, NameId name, Array value);

// No leaves, no backward, and no `no_grad`.
void drop_gradients(Case& program);

// Puts another statement in its place, and in its blocks.
void replace_statement(Case& program, int index, Statement statement);

// Makes a name from the caller's scope a parameter, if it is not one yet.
void pass_argument(Case& program, NameId name);

// Drops the inputs and parameters that nothing uses, but for the witness.
void drop_unused_inputs(Draft& draft);

// Null if the name is not an input.
Array* input_value(Case& program, NameId name);

// Drops whatever uses a name that some path leaves undefined, and puts the inputs in order.
void prune(Case& program);

// Whether the case reads, writes or returns the name.
bool is_used(const Case& program, NameId name);

// An array cut down to a shape of the same rank, keeping its first or last elements. What it lacks is zero.
Array cropped(const Array& array, const Dims& shape, bool keep_last = false);

// Counts up from `first`; bools alternate.
Array counting(DType dtype, const Dims& shape, int first);

// Calls visit(arg, type) on each number and dtype among the arguments, inside lists and slices too, with the
// type of its parameter.
void for_each_literal(Statement& statement, const std::function<void(Arg&, Parameter::Type)>& visit);

struct Literal {
  Arg arg;
  Parameter::Type type;
};
std::vector<Literal> literals_of(Statement statement);

// Gives literal number `index` another value.
void set_literal(Statement& statement, int index, const Arg& value);

}  // namespace conform::reducer
