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
  bool uses_table = true;     // If false, every op is bound as an UnmodelledOp.
  std::vector<bool> numbers;  // The names that hold a Python number, by NameId.
};

// Parses one statement and binds it to its op. New names are added to `names`. Throws CaseError without a
// location.
Statement parse_statement(std::string_view line, std::vector<std::string>& names,
                          const Grammar& grammar = {});

// Parses a section of a case, whose lines may use the case's names and contain blocks. This function and
// `parse_body` throw CaseError with the line number, and don't run the verifier.
std::vector<Statement> parse_lines(std::string_view section, const std::vector<std::string>& lines,
                                   Case& program, const Grammar& grammar = {.format = 2});

// Fills in `body` and `returns`. Returns the number of the `return` line, or 0 if there is none.
int parse_body(const std::vector<std::string>& lines, Case& program, const Grammar& grammar = {});

// The keys of a custom op's definition.
struct CustomOpText {
  std::vector<std::string> args;
  std::vector<std::string> writes;
  std::vector<std::string> program;
  std::vector<std::string> saves;
  std::vector<std::string> backward;
  std::vector<Transform> transforms;
  bool is_module = false;
};

// Returns a verified custom op, or throws CaseError with the location of the mistake.
std::shared_ptr<const CustomOp> parse_custom_op(const std::string& name, const CustomOpText& text);

// A statement that calls a custom op.
Statement call_of_custom_op(const std::shared_ptr<const CustomOp>& op, const std::vector<NameId>& operands,
                            std::vector<NameId> results, std::span<const std::string> names);

// Names the op after a hash of its definition, so that two ops with the same name are identical.
std::shared_ptr<const CustomOp> named_by_definition(CustomOp op);

struct CaseParts {
  std::vector<std::string> setup;
  std::vector<std::string> args;  // Empty: all inputs.
  std::vector<std::vector<std::string>> warmup;
  int format = 1;
  std::string keys = "{}";  // Further keys of the case file, as a JSON object.
};

// Builds a verified case from text, or throws CaseError. An input is written "NAME: DTYPE[SHAPE] = [DATA]".
// Without data its elements are 1, 2, 3 and so on, or true, false, true for bool. Append ", requires_grad" to
// an input that needs a gradient. For example:
//   make_case({"x: float32[2, 3]", "i: int64[2] = [1, 0]"}, {"y = x[i]", "return y"})
Case make_case(const std::vector<std::string>& inputs, const std::vector<std::string>& body,
               const CaseParts& parts = {});

}  // namespace conform
