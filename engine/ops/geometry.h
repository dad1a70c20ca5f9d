#pragma once

#include "engine/ops/call.h"
#include "engine/ops/draw.h"

// Functions that compute part of a layout, for the view ops and the `*_scatter` ops. They throw Illegal for
// invalid arguments. `parameter` is the index of the first of the op's consecutive parameters that describe
// the part.
namespace conform {

// Reads a dimension argument. The first operand must not be 0-d.
int dim_of_ranked(const Call& call, int parameter);

// Makes the dimensions non-negative, and rejects duplicates.
Dims distinct_dims(Dims dims, int rank);

// Checks the bounds of a possibly negative index, and makes it non-negative.
std::int64_t wrap_index(std::int64_t index, std::int64_t size);

Layout narrowed(Layout layout, int dim, std::int64_t start, std::int64_t length, std::int64_t step = 1);

// Applies a Python slice. A bound that is not an Int counts as omitted.
Layout sliced(const Layout& layout, int dim, const Arg& start, const Arg& stop, std::int64_t step);

Layout selected(Layout layout, int dim, std::int64_t index);
void draw_selection(Draw& draw, int parameter);  // dim, index

Layout diagonal_of(const Call& call, Layout layout, int parameter);  // offset, dim1, dim2
Dims draw_diagonal(Draw& draw, int parameter);                       // Returns the diagonal's shape.

Layout strided(const Call& call, int parameter, std::int64_t default_offset);  // size, stride, offset
Dims draw_strided(Draw& draw, int parameter);  // The subject must be dense. Returns the shape.

// Whether every element of `part` is also an element of `whole`. Both must have the same dtype.
bool covers(const Layout& whole, const Layout& part);

}  // namespace conform
