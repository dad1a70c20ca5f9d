#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/program.h"
#include "engine/support/json.h"

namespace conform {

// A tensor op of a framework in one form, as its schemas or signatures describe it.
struct FrameworkOp {
  enum class Kind : std::uint8_t { Pure, View, InPlace, Out };

  std::string name;  // As in UnmodelledOp.
  Spelling spelling = Spelling::Function;
  Kind form = Kind::Pure;
  std::string left_out;  // Why the generator never uses it; empty if it may.
  bool is_sized_by_data = false;

  std::string label() const { return form == Kind::Out ? name + "(out=)" : name; }
};
std::string_view to_string(FrameworkOp::Kind form);  // "pure", "view", "in-place" or "out"

// Whether the op table models this form of the op.
bool is_modelled(const FrameworkOp& op, Dialect dialect);

// A connection to a framework's eager mode, which the engine asks about statements that it doesn't model.
// Answers are cached, because a case is evaluated many times. The Python side is
// python/conform_worker/questions.py.
//
// Only one thread may use it at a time. After `close`, any number may.
class Framework {
 public:
  using Ask = std::function<std::string(const std::string& question)>;
  using Answers = std::map<std::string, std::string>;

  explicit Framework(Ask ask, Answers answers = {}) : ask_(std::move(ask)), answers_(std::move(answers)) {}

  // After `close`, throws Unsupported unless the answer is cached.
  std::string answer(const std::string& question);

  void close() { ask_ = nullptr; }
  const Answers& answers() const { return answers_; }

  // Every op that a case is allowed to call.
  const std::vector<FrameworkOp>& ops();
  bool has(const std::string& name, Spelling spelling);

  // Returns an error message if the case calls anything that is not in `ops`.
  std::optional<std::string> refusal(const Case& program);

 private:
  Ask ask_;
  Answers answers_;
  std::size_t remembered_bytes_ = 0;
  std::vector<FrameworkOp> ops_;
  std::set<std::pair<std::string, Spelling>> allowed_;
};

// If the op table lacks this form of the statement's op in the dialect, turns the statement into a call of an
// unmodelled op.
void call_as_written(Statement& statement, Case& program, Dialect dialect);

// Attaches the framework to the case, if the engine needs it and the case calls only allowed ops. A statement
// whose op is in the table, but not in this dialect, then becomes a call of an unmodelled op.
Case with_framework(Case program, Dialect dialect, const std::shared_ptr<Framework>& framework);

// Replaces the case's framework by a closed one that has cached every answer that reports need.
Case with_answers(Case program, Dialect dialect);

// Rebuilds the result of `with_answers` from the parsed case and the stored answers.
Case with_stored_answers(Case program, Framework::Answers answers);

}  // namespace conform
