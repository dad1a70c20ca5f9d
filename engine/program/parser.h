#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/case_file.h"
#include "engine/program/names.h"
#include "engine/program/program.h"

namespace conform {

struct Grammar {
  int format = 1;
  CustomOps custom_ops;
  bool uses_table = true;     // If not, every op is a CalledOp.
  std::vector<bool> numbers;  // The names that hold a Python number, by NameId.
};

// One statement, bound to its op's record. New names are added to `names`. Throws CaseError with the
// cause alone; the caller adds the place.
Statement parse_statement(std::string_view line, std::vector<std::string>& names,
                          const Grammar& grammar = {});

// Lines that may name the case's tensors and numbers, and open blocks. This and the next throw CaseError with
// the place, and don't verify.
std::vector<Statement> parse_lines(std::string_view section, const std::vector<std::string>& lines,
                                   Case& program, const Grammar& grammar = {.format = 2});

// Fills in `body` and `returns`, and gives the number of the `return` line, or 0.
int parse_body(const std::vector<std::string>& lines, Case& program, const Grammar& grammar = {});

// The keys of a custom op's definition.
struct CustomOpText {
  std::vector<std::string> args;
  std::vector<std::string> writes;
  std::vector<std::string> program;
  std::vector<std::string> saves;
  std::vector<std::string> backward;
};

// A verified custom op, or CaseError with the place.
std::shared_ptr<const CustomOp> parse_custom_op(const std::string& name, const CustomOpText& text);

// A statement that calls a custom op.
Statement call_of_custom_op(const std::shared_ptr<const CustomOp>& op, const std::vector<NameId>& operands,
                            std::vector<NameId> results, std::span<const std::string> names);

// The op under a name that follows from its definition, so that two of one name are equal.
std::shared_ptr<const CustomOp> named_by_definition(CustomOp op);

struct CaseParts {
  std::vector<std::string> setup;
  std::vector<std::string> args;  // Empty: all inputs.
  std::vector<std::vector<std::string>> warmup;
  int format = 1;
  std::string keys = "{}";  // More of the file's, as JSON text.
};

// A verified case from text, or CaseError. An input is "NAME: DTYPE[SHAPE] = [DATA]", and without data it
// counts from 1 (bools alternate, from true). A leaf that needs a gradient ends in ", requires_grad":
//   make_case({"x: float32[2, 3]", "i: int64[2] = [1, 0]"}, {"y = x[i]", "return y"})
Case make_case(const std::vector<std::string>& inputs, const std::vector<std::string>& body,
               const CaseParts& parts = {});

}  // namespace conform
