#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "fuzz/generator/generator.h"
#include "fuzz/generator/menu.h"
#include "fuzz/generator/rewriter.h"

namespace conform::mutator {

// A defined case that is being mutated. It has been analysed, so every name in it is assigned once.
class Draft : public Rewriter {
 public:
  Draft(Case original, const GeneratorOptions& options, const Menu& menu, Choices& choices)
      : Rewriter(std::move(original), options.dialect, choices),
        options(options),
        menu(menu),
        analysis(analyze()) {}

  // A random input that is a tensor and that `fits`, or null.
  Input* pick_input(const std::function<bool(const Array&)>& fits);

  NameId new_id(char letter);
  bool has_blocks() const;
  bool is_returned(NameId name) const;

  // Replaces an input by the result of a statement that runs before all others in the setup.
  void define_in_setup(NameId name, Statement statement);

  // An array of that shape whose elements resemble those of `like`, so that it suits the same ops.
  Array similar(const Array& like, const Dims& shape);

  const GeneratorOptions& options;  // Its `constructs` are those that a mutation may add.
  const Menu& menu;
  const Analysis& analysis;  // Of the case before this mutation.
};

// Whether the array has a dimension, and no dimension is empty.
inline bool has_elements(const Array& value) { return value.rank() > 0 && value.numel() > 0; }

// Makes one random change, or returns false if it finds no place for one. It need not keep the case legal,
// and may throw: the driver checks the result on the engine, and tries again.
using Mutate = bool(Draft&);

Mutate cut, repeat, sizes, ranks, broadcast, all_dtypes, one_dtype, values, indices;
Mutate constants, axes, optional_argument, operand_order;
Mutate layouts, aliases, computed_operand, other_user, extra_result, extra_write;
Mutate dynamic_shapes, earlier_call, gradients, other_construct;

struct Mutation {
  std::string_view name;
  Mutate* mutate;
  int weight = 0;           // How often it is chosen, relative to the others.
  bool is_guarded = false;  // It changes something that a pass often checks before it applies.
  // It may leave dimensions and indices out of range, for the driver to repair.
  bool changes_shapes = false;
};

// All mutations, in the order in which they are applied. The first is `cut`.
std::span<const Mutation> mutation_table();

// Changes a size, along with the sizes that have to stay equal to it. Returns false if it finds no way.
bool resize(Draft& draft, Case& program, bool may_change_statements);

}  // namespace conform::mutator
