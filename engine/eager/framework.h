#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/program/program.h"
#include "engine/support/json.h"

namespace conform {

// A tensor op of a framework in one form, as its schemas or signatures describe it.
struct FrameworkOp {
  std::string name;  // As in CalledOp.
  Spelling spelling = Spelling::Function;
  std::string form;      // "pure", "view", "in-place" or "out"
  std::string left_out;  // Why no program is generated with it; or empty.
  bool is_sized_by_data = false;

  std::string label() const { return form == "out" ? name + "(out=)" : name; }
};

// Whether the table has a record for it in this form.
bool is_modelled(const FrameworkOp& op, Dialect dialect);

// A framework's own eager mode, which the engine asks about the statements that it doesn't model. Answers are
// remembered, since a case is evaluated many times. python/conform_worker/questions.py is the other side.
//
// One thread at a time may use it; once it is closed, any number.
class Framework {
 public:
  using Ask = std::function<std::string(const std::string& question)>;
  using Answers = std::map<std::string, std::string>;

  explicit Framework(Ask ask, Answers answers = {}) : ask_(std::move(ask)), answers_(std::move(answers)) {}

  // Throws Unsupported if it is closed, and was never asked that.
  std::string answer(const std::string& question);

  void close() { ask_ = nullptr; }
  const Answers& answers() const { return answers_; }

  // All that a case may call.
  const std::vector<FrameworkOp>& ops();
  bool has(const std::string& name, Spelling spelling);

  // Why the case may not run, if it calls something else.
  std::optional<std::string> refusal(const Case& program);

 private:
  Ask ask_;
  Answers answers_;
  std::size_t remembered_bytes_ = 0;
  std::vector<FrameworkOp> ops_;
  std::set<std::pair<std::string, Spelling>> allowed_;
};

// Binds one of the case's statements to a CalledOp, if the table has no such form of its op in the dialect.
void call_as_written(Statement& statement, Case& program, Dialect dialect);

// The case, with the framework to ask if the engine needs one and the framework allows the case. An op of the
// table that the dialect lacks there is then called as it is written.
Case with_framework(Case program, Dialect dialect, const std::shared_ptr<Framework>& framework);

// The case with a closed framework, which has the answers that reports need.
Case with_answers(Case program, Dialect dialect);

// The case as `with_answers` gave it, from its text and those answers.
Case with_stored_answers(Case program, Framework::Answers answers);

}  // namespace conform
