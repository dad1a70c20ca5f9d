#include "oracle/causes/inquiry.h"

#include <algorithm>

#include "oracle/causes/blame.h"
#include "oracle/causes/diagnosis.h"
#include "oracle/causes/models.h"
#include "oracle/reducer/origin.h"
#include "oracle/reducer/swaps.h"

namespace conform {
namespace {

// Polishing takes most of a reduction's compiles, so it waits until the case is known to be worth them.
class Inquirer {
  using End = Inquiry::End;

 public:
  Inquirer(Reduction start, Target& target, const Catalog& catalog, const InquiryOptions& options)
      : case_(std::move(start)),
        target_(target),
        catalog_(catalog),
        options_(options),
        dialect_(target.info().dialect),
        limits_(options.limits) {
    limits_.confirm = false;
    limits_.judge.run.shortcuts = options.cheap;
    limits_.enough = [](const Reduction& /*cut*/) { return true; };
  }

  Inquiry run() && {
    const End end = inquire();
    return {end, std::move(case_), std::move(cause_), diagnosing_runs_};
  }

 private:
  End inquire() {
    if (!choose_stage()) return End::Vanished;
    const bool is_cut = shrink();
    if (is_repeat()) return End::Repeat;
    if (!is_cut) return End::Interrupted;
    case_ = trace_to_origin(std::move(case_), target_, limits_);
    if (is_repeat()) return End::Repeat;
    if (is_late()) return End::Interrupted;
    if (!shows_alone()) return End::Misled;

    const int runs = case_.runs;
    Diagnosis diagnosis(case_, target_, diagnosis_options());
    diagnosing_runs_ = case_.runs - runs;
    if (is_late()) return End::Interrupted;  // Half a diagnosis would pass for another cause.
    cause_ = diagnosis.cause(case_);
    if (const std::optional<std::string> id = catalog_.find(cause_); id && !is_wanted(*id))
      return End::Diagnosed;

    limits_.enough = nullptr;
    limits_.is_cut = true;
    if (!cause_.stage.empty() && options_.cheap) limits_.judge.run.stage = cause_.stage;
    choose_plainest_op();
    shrink();  // A case that is not quite polished is better than none.
    if (!shows_alone()) return End::Misled;
    diagnosis.update(case_, target_);
    if (is_late()) return End::Interrupted;
    cause_ = diagnosis.cause(case_);
    return End::Diagnosed;
  }

  // Every step on a hang is slow, so it is reported as far as it has got.
  bool is_late() const { return limits_.out_of_time() && !hangs(); }

  bool hangs() const { return case_.symptom.kind == Kind::Timeout; }
  bool is_wanted(const std::string& id) const { return options_.wants && options_.wants(id, case_); }

  bool shows_alone() {
    return target_.info().pack == 1 || hangs() || shows_again(case_, target_, limits_.judge);
  }

  bool choose_stage() {
    if (!options_.cheap || hangs()) return shows_alone();
    limits_.judge.run.stage = earliest_stage(case_, target_, limits_.judge);
    return limits_.judge.run.stage != target_.info().stage || shows_alone();
  }

  // Says whether it had the time.
  bool shrink() {
    ReduceOptions limits = limits_;
    if (!limits.is_cut || hangs()) limits.deadline = std::min(limits.deadline, options_.turn_ends);
    limits.symptom = case_.symptom;
    // A bug behind a common one would otherwise be cut down to that. If polishing alone gets there, it was a
    // form that the model doesn't know.
    if (!limits.is_cut && !catalog_.is_modelled(case_.program, case_.judgement, case_.symptom)) {
      limits.keeps = [&](const Case& program, const Judgement& judgement, const Symptom& symptom) {
        return !catalog_.is_modelled(program, judgement, symptom);
      };
    }
    const int runs = case_.runs;
    case_ = reduce(case_.program, case_.judgement, target_, limits);
    case_.runs += runs;
    return !limits.out_of_time() || hangs();
  }

  // A case that needs another stage, or a statement more than the pattern has, may be another bug.
  bool is_repeat() {
    if (options_.audit) return false;
    const Study study(case_.program, dialect_);
    const auto found = catalog_.attribute(study, case_.judgement, case_.symptom);
    if (!found || is_wanted(found->id)) return false;
    if (options_.cheap && options_.blame && found->stage != limits_.judge.run.stage) return false;
    const auto matters = [](const Pattern::Step& step) { return !has_word(step.traits, "unused"); };
    if (found->by_pattern && std::ssize(found->suspects) < std::ranges::count_if(study.sketch.steps, matters))
      return false;
    cause_.id = found->id;
    return true;
  }

  DiagnosisOptions diagnosis_options() const {
    DiagnosisOptions diagnosis{.limits = limits_, .blame = options_.blame, .generalize = options_.generalize};
    if (options_.models) {
      diagnosis.models = models_for(target_.info());
      diagnosis.found = catalog_.models();
    }
    return diagnosis;
  }

  // The reducer leaves a lone statement its op, as another might have another bug. A model tells if it has.
  void choose_plainest_op() {
    if (statement_count(case_.program) != 1 || !cause_.is_its_model() || !case_.symptom.is_wrong_result())
      return;
    reducer::Draft draft{case_.program};
    const Flow flow(case_.program, dialect_);
    const std::vector<Statement> swaps =
        reducer::plain_swaps(statement_at(draft.program, 0), flow.action(0), draft.program.names, true);
    if (swaps.empty()) return;
    reducer::swap_in(draft, flow, 0, swaps[0]);
    Judgement judgement = judge(draft.program, target_, limits_.judge);
    ++case_.runs;
    if (judgement.verdict != Verdict::Diverge ||
        !Prediction(draft.program, dialect_, {cause_.model}).explains_all(judgement))
      return;
    case_.symptom = symptoms_of(judgement)[0];
    case_.program = std::move(draft.program);
    case_.judgement = std::move(judgement);
  }

  Reduction case_;
  Cause cause_;
  int diagnosing_runs_ = 0;
  Target& target_;
  const Catalog& catalog_;
  const InquiryOptions& options_;
  const Dialect dialect_;
  ReduceOptions limits_;
};

}  // namespace

Inquiry inquire(const Reduction& start, Target& target, const Catalog& catalog,
                const InquiryOptions& options) {
  Inquiry inquiry = Inquirer(start, target, catalog, options).run();
  if (inquiry.end != Inquiry::End::Misled || !options.limits.pack) return inquiry;
  Reduction again = start;
  again.runs = inquiry.reduction.runs;
  InquiryOptions unpacked = options;
  unpacked.limits.pack = false;
  return Inquirer(std::move(again), target, catalog, unpacked).run();
}

}  // namespace conform
