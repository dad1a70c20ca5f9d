#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/eager/analysis.h"
#include "fuzz/generator/choices.h"

namespace conform {

// Changes a generated program by lines of text. A line of the body is a statement, in the numbering of the
// last `look`, so a caller that makes several changes looks again or works from the end.
class Rewriter {
 public:
  struct Tensor {
    NameId id = kNoName;
    std::string name;
    Array value;
  };

  Rewriter(Case program, Dialect dialect, Choices& choices)
      : program(std::move(program)), dialect(dialect), choices(choices) {}

  // Puts the program into single assignment, and analyses it.
  const Analysis& look();
  const Analysis::Action& action(int line) const { return analysis_.value().action(statement_of(line)); }
  int lines() const { return static_cast<int>(program.body.size()); }

  // Those that a line can name, with their first values; and those that it makes.
  std::vector<Tensor> tensors_before(int line) const;
  std::vector<Tensor> results_of(int line) const;

  std::string new_name(char letter);
  std::string add_argument(Input input);  // Of every call.
  std::vector<std::string> text_of(int begin, int end, int indent) const;

  // Throws CaseError if a line is none of a case.
  void replace(int begin, int end, const std::vector<std::string>& text);
  void insert(int line, const std::vector<std::string>& text) { replace(line, line, text); }

  template <class Items>
  auto pick(const Items& items) {
    return items[choices.below(static_cast<int>(items.size()))];
  }

  Case program;
  const Dialect dialect;
  Choices& choices;
  CustomOps custom_ops;  // For the lines, beside those that the program calls.

 private:
  int statement_of(int line) const {
    return first_statement(analysis_.value().program(), Step::Phase::Call) + line;
  }

  std::optional<Analysis> analysis_;
};

// Each adds its construct, or says that the program has no place for it.
bool add_gradients(Rewriter& rewriter);
bool add_numbers(Rewriter& rewriter);
bool add_branch(Rewriter& rewriter);
bool add_control_flow_op(Rewriter& rewriter);

// An expression of Python numbers, which may use sizes, new number arguments, and with `reads_data` `item()`.
std::string draw_number(Rewriter& rewriter, int line, bool reads_data);

}  // namespace conform
