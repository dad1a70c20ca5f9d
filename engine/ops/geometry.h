#pragma once

#include "engine/ops/call.h"
#include "engine/ops/draw.h"

// Parts of a layout, which views take and the `*_scatter` ops replace. These throw Illegal. A `parameter`
// is the first of the consecutive ones that describe the part.
namespace conform {

// A dimension of the first operand, which must have one.
int dim_of_ranked(const Call& call, int parameter);

// Counted from the front; none may come twice.
Dims distinct_dims(Dims dims, int rank);

// A position that may be counted from the back.
std::int64_t wrap_index(std::int64_t index, std::int64_t size);

Layout narrowed(Layout layout, int dim, std::int64_t start, std::int64_t length, std::int64_t step = 1);

// Python's slice; a bound that is no Int is open.
Layout sliced(const Layout& layout, int dim, const Arg& start, const Arg& stop, std::int64_t step);

Layout selected(Layout layout, int dim, std::int64_t index);
void draw_selection(Draw& draw, int parameter);  // dim, index

Layout diagonal_of(const Call& call, Layout layout, int parameter);  // offset, dim1, dim2
Dims draw_diagonal(Draw& draw, int parameter);                       // Gives the diagonal's shape.

Layout strided(const Call& call, int parameter, std::int64_t default_offset);  // size, stride, offset
Dims draw_strided(Draw& draw, int parameter);  // Inside a dense subject. Gives the size.

// Whether every element of `part` is one of `whole`, which has the same dtype.
bool covers(const Layout& whole, const Layout& part);

}  // namespace conform
