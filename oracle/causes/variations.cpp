#include "oracle/causes/variations.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/program/parser.h"
#include "engine/program/verifier.h"
#include "oracle/reducer/editing.h"
#include "oracle/reducer/swaps.h"
#include "oracle/verdict/symptom.h"

namespace conform {
namespace {

// For each statement, this many swaps are tried from the op table, and as many from `simple_swaps`.
constexpr int kSwapsPerSource = 3;

// Copies of the statement with each other op that takes the same arguments. Neighbours in the op table are
// often nearly the same op, so the table is walked with a large stride.
std::vector<Statement> with_other_ops(const Statement& statement, const Case& program, Dialect dialect) {
  if (statement.op->unmodelled) return {};
  const std::span<const Op> table = op_table();
  std::size_t stride = table.size() / 3;
  while (std::gcd(stride, table.size()) != 1) ++stride;
  std::vector<Statement> found;
  for (std::size_t i = 1; i < table.size(); ++i) {
    const Op& op = table[(static_cast<std::size_t>(statement.op - table.data()) + i * stride) % table.size()];
    const auto given = [](const Arg& arg) { return !arg.is(Arg::Kind::Absent); };
    if (op.name == statement.op->name || !op.alias_of.empty() || op.name == statement.op->alias_of) continue;
    if ((op.in(dialect).calls & call_of(statement.form, statement.spelling)) == 0) continue;
    Statement swap = statement;
    swap.op = &op;
    swap.args.resize(op.parameters.size());
    if (std::ranges::count_if(swap.args, given) != std::ranges::count_if(statement.args, given)) continue;
    if (!signature_problem(swap, program.names)) found.push_back(std::move(swap));
  }
  return found;
}

class Variations {
 public:
  Variations(const Reduction& minimal, Dialect dialect)
      : reference_(minimal.judgement.reference),
        is_silent_(is_silent(symptom_of(minimal.difference))),
        dialect_(dialect),
        analysis_(minimal.program, dialect, true) {}

  std::vector<Variation> run(bool swaps) && {
    add_other_data();
    if (!swaps) return std::move(found_);
    add_further_use();
    if (is_silent_ && !minimal_.warmup.empty()) add_first_call();
    for (auto i = static_cast<int>(minimal_.setup.size()); i < statement_count(minimal_); ++i) {
      if (is_silent_ && minimal_.body.size() > 1) add_alone(i);
      const Statement& statement = statement_at(minimal_, i);
      add_some(i, with_other_ops(statement, minimal_, dialect_),
               [&](reducer::Draft& draft, const Statement& swap) {
                 std::vector<int> places = reducer::duplicates_of(minimal_, analysis_, i);
                 places.push_back(i);
                 for (const int place : places) {
                   statement_at(draft.program, place).op = swap.op;
                   statement_at(draft.program, place).args = swap.args;
                 }
               });
      // A simple swap would change the form of the call (`out=`, keywords) as well as the op.
      if (has_out(statement) || (!statement.args.empty() && statement.args[0].by_keyword)) continue;
      add_some(
          i, reducer::simple_swaps(statement, analysis_.action(i), minimal_.names, false),
          [&](reducer::Draft& draft, const Statement& swap) { reducer::swap_in(draft, analysis_, i, swap); });
    }
    return std::move(found_);
  }

 private:
  void add_other_data() {
    constexpr int kFirst = 23;
    constexpr int kApart = 17;
    Case program = minimal_;
    int first = kFirst;
    for (Input& input : program.inputs) {
      Case changed = program;
      Array& value = *reducer::input_value(changed, input.name);
      value = reducer::counting(value.dtype, value.shape, first += kApart);
      // An index keeps its values, because new ones would be out of range.
      if (ends_alike(evaluate(changed, dialect_))) input.value = value;
    }
    add(std::move(program), Variation::kOtherData);
  }

  void add_further_use() {
    Case program = minimal_;
    for (NameId& name : program.returns) {
      const std::string line = fmt::format("{0}_twice = {0} + {0}", program.names[name]);
      name = program.body.emplace_back(parse_statement(line, program.names)).results[0];
    }
    if (!program.returns.empty() && program.after.empty())
      add(single_assignment(std::move(program)), Variation::kUsedFurther);
  }

  void add_first_call() {
    Case program = minimal_;
    program.warmup.clear();
    add(std::move(program), Variation::kAlone);
  }

  void add_alone(int index) {
    if (std::optional<Case> alone = reducer::isolated(analysis_, index))
      add(std::move(*alone), Variation::kAlone);
  }

  template <class Put>
  void add_some(int index, const std::vector<Statement>& swaps, Put put) {
    int added = 0;
    for (auto swap = swaps.begin(); swap != swaps.end() && added < kSwapsPerSource; ++swap) {
      const Op& op = *swap->op;
      if ((op.in(dialect_).calls & call_of(swap->form, swap->spelling)) == 0) continue;
      reducer::Draft draft{minimal_};
      put(draft, *swap);
      if (verify(draft.program) || !acts_alike(draft.program, index)) continue;
      added += add(std::move(draft.program), index - static_cast<int>(minimal_.setup.size())) ? 1 : 0;
    }
  }

  // Whether the swap has the same role and, if it is a write, changes something. A write that changes
  // nothing, such as `mul_(1)` in place of `add_(1)`, can't show whether the op matters.
  bool acts_alike(const Case& program, int index) const {
    const Analysis analysis(program, dialect_, true);
    const Analysis::Action& action = analysis.action(index);
    if (action.role != analysis_.action(index).role) return false;
    if (action.role != Role::Write || action.raises || action.changes.empty()) return true;
    const Array* before = analysis.before(index, action.changes[0]);
    const Array* after = analysis.after(index, action.changes[0]);
    return before == nullptr || after == nullptr || before->data.empty() || before->data != after->data;
  }

  bool add(Case program, int step) {
    if (verify(program)) return false;
    Reference reference = evaluate(program, dialect_);
    if (!ends_alike(reference)) return false;
    found_.push_back({std::move(program), step, {.reference = std::move(reference)}});
    return true;
  }

  bool ends_alike(const Reference& reference) const {
    return reference.status == reference_.status && !reference.guesses_layout &&
           (reference.status == Reference::Status::Defined ||
            gist_of_rejection(reference) == gist_of_rejection(reference_));
  }

  const Reference& reference_;
  bool is_silent_;
  Dialect dialect_;
  Analysis analysis_;
  const Case& minimal_ = analysis_.program();
  std::vector<Variation> found_;
};

}  // namespace

std::vector<Variation> judge_variations(Reduction& minimal, Target& target, const PackOptions& options,
                                        bool swaps) {
  std::vector<Variation> variations = Variations(minimal, target.info().dialect).run(swaps);
  std::vector<Trial> trials;
  trials.reserve(variations.size());
  for (const Variation& variation : variations)
    trials.push_back({variation.program, variation.judgement.reference});
  PackResult result = judge_packed(trials, target, options);
  minimal.runs += result.compiles;
  for (std::size_t i = 0; i < trials.size(); ++i)
    variations[i].judgement = std::move(result.judgements[i]).value_or(Judgement{.verdict = Verdict::Error});
  std::erase_if(variations, [](const Variation& variation) {
    return !variation.judgement.compared() || variation.judgement.mismatch != ReferenceMismatch::None;
  });
  return variations;
}

}  // namespace conform
