#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/eager/analysis.h"
#include "fuzz/generator/choices.h"
#include "fuzz/generator/odds.h"

namespace conform {

// What a target lets the constructs do.
struct ConstructOptions {
  std::shared_ptr<Framework> framework;  // It tells the engine what autocast, draws and transforms compute.
  bool can_break_graph = true;
  // The compiler has settings that make it draw and cast exactly as the engine expects of eager mode.
  bool has_strict_numerics = true;
};

// Edits a generated program by inserting and replacing lines of text. Line numbers are indices into the body
// as of the last `analyze`, so a caller that makes several edits must analyze again or work backwards from
// the end.
class Rewriter {
 public:
  struct Tensor {
    NameId id = kNoName;
    std::string name;
    Array value;
  };

  Rewriter(Case program, Dialect dialect, Choices& choices)
      : program(std::move(program)), dialect(dialect), choices(choices) {}

  // Converts the program to single-assignment form and analyses it.
  const Analysis& analyze();
  const Analysis::Action& action(int line) const { return analysis_.value().action(statement_of(line)); }
  int lines() const { return static_cast<int>(program.body.size()); }

  // `tensors_before` lists the tensors that a line can use, and `results_of` those that it creates. Results
  // have the values that they were created with; arguments have only a dtype and a shape.
  std::vector<Tensor> tensors_before(int line) const;
  std::vector<Tensor> results_of(int line) const;

  // A random one of the tensors that is a float and has elements, if there is one.
  std::optional<Tensor> pick_float(std::vector<Tensor> tensors);

  // A random line before which statements can be inserted without splitting a block. It may be the end.
  int pick_place();

  // Puts a random run of the statements and blocks in `within` into a new block, and returns that block's
  // inside. The run includes the line `around`, if that is in `within`.
  Extent wrap(Clause clause, const Extent& within, int around = -1);

  std::string new_name(char letter);
  std::string add_weight(DType dtype, const Dims& shape);  // A new argument with random values.
  void add_result(const std::string& name);
  std::string add_argument(Input input);  // Adds it to every call.
  std::vector<std::string> text_of(int begin, int end, int indent) const;

  // Throws CaseError if the text doesn't parse.
  void replace(int begin, int end, const std::vector<std::string>& text);
  void insert(int line, const std::vector<std::string>& text) { replace(line, line, text); }

  Case program;
  const Dialect dialect;
  Choices& choices;
  ConstructOptions target;
  CustomOps custom_ops;  // Ops that new lines may call, in addition to those that the program calls.

 private:
  int statement_of(int line) const {
    return first_statement(analysis_.value().program(), Step::Phase::Call) + line;
  }

  std::optional<Analysis> analysis_;
};

// Each of these adds its construct, or returns false if the program has no place for it.
bool add_gradients(Rewriter& rewriter);
bool add_numbers(Rewriter& rewriter);
bool add_branch(Rewriter& rewriter);
bool add_control_flow_op(Rewriter& rewriter);
bool add_autocast(Rewriter& rewriter);
bool add_checkpointing(Rewriter& rewriter);
bool add_randomness(Rewriter& rewriter);
bool add_hooks(Rewriter& rewriter);
bool add_transform(Rewriter& rewriter);
bool add_exception(Rewriter& rewriter);

// Returns an expression of Python numbers. It may use tensor sizes and new number arguments or, with
// `reads_data`, `item()`.
std::string draw_number(Rewriter& rewriter, int line, bool reads_data);

}  // namespace conform
