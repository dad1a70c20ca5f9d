#include "oracle/verdict/pack.h"

#include <algorithm>
#include <map>

#include "engine/eager/uses.h"
#include "oracle/verdict/baseline.h"
#include "oracle/verdict/joining.h"

namespace conform {
namespace {

// A pack's time limit grows by one more limit for every this many programs.
constexpr int kProgramsPerLimit = 16;

// Whether a pack that contained this case would have failed to return.
bool would_fail_a_pack(const Judgement& judgement) {
  const Execution& execution = judgement.execution;
  const Observation::End end = execution.compiled.end;
  return !execution.failure.empty() || !execution.eager.returned() ||
         (end != Observation::End::Returned && end != Observation::End::NotRun);
}

// One call of judge_packed.
class Batch {
 public:
  Batch(const std::vector<Trial>& trials, Target& target, const PackOptions& options)
      : trials_(trials), target_(target), options_(options), bypasses_front_end_(trials.size()) {
    result_.judgements.resize(trials.size());
  }

  PackResult run() && {
    for (const Group& members : classes()) {
      const auto size = static_cast<std::size_t>(options_.size);
      const std::size_t packs = (members.size() + size - 1) / size;
      const auto bound = [&](std::size_t pack) {
        return members.begin() + static_cast<std::ptrdiff_t>(members.size() * pack / packs);
      };
      for (std::size_t pack = 0; pack < packs; ++pack) judge_group({bound(pack), bound(pack + 1)});
    }
    return std::move(result_);
  }

 private:
  using Group = std::vector<std::size_t>;

  // Groups the trials that can share a compile. The groups are in the order of their first members.
  std::vector<Group> classes() {
    std::vector<Group> groups;
    std::map<std::string, std::size_t> places;
    for (std::size_t i = 0; i < trials_.size(); ++i) {
      const Reference& reference = trials_[i].reference;
      const bool defined = reference.status == Reference::Status::Defined;
      const bool illegal = reference.status == Reference::Status::Illegal &&
                           reference.phase != Step::Phase::Setup && reference.phase != Step::Phase::After;
      std::string name = std::to_string(i);
      if (options_.size > 1 && (defined || illegal) &&
          !outside_scope(trials_[i].program, target_.info().dialect, target_.info().scope)) {
        const Analysis analysis(trials_[i].program, target_.info().dialect);
        bypasses_front_end_[i] = options_.judge.run.fast_paths && !options_.judge.run.every_stage &&
                                 target_.info().skips_front_end && can_bypass_front_end(analysis);
        if (defined && can_be_packed(analysis) && eager_accepts(trials_[i]))
          name = packing_class(analysis) + (bypasses_front_end_[i] ? ", front end bypassed" : "");
      }
      const auto [place, added] = places.try_emplace(name, groups.size());
      if (added) groups.emplace_back();
      groups[place->second].push_back(i);
    }
    return groups;
  }

  // Only the framework knows the rules of autograd and some other constructs, and asking it in an eager run
  // costs far less than a failed pack.
  bool eager_accepts(const Trial& trial) {
    return !eager_may_reject(trial.program) ||
           target_.run(trial.program, trial.reference, {.eager_only = true}).eager.returned();
  }

  bool stopped() { return stopped_ = stopped_ || (options_.stop && options_.stop()); }

  const Judgement& keep(std::size_t trial, Judgement judgement) {
    stopped_ = stopped_ || (options_.is_wanted && options_.is_wanted(trial, judgement));
    return result_.judgements[trial].emplace(std::move(judgement));
  }

  // This and the other judge_ functions return whether they found something that explains why a pack of these
  // trials fails.
  bool judge_alone(std::size_t trial) {
    if (stopped()) return true;
    Judgement judgement = judge(trials_[trial].program, trials_[trial].reference, target_, options_.judge);
    if (!judgement.execution.is_cached) ++result_.compiles;
    return would_fail_a_pack(keep(trial, std::move(judgement)));
  }

  bool judge_each(const Group& group) {
    bool failed = false;
    for (const std::size_t trial : group) failed |= !agrees_without_front_end(trial) && judge_alone(trial);
    return failed;
  }

  // Tries the trial with the front end bypassed, and keeps the judgement only if the runs agree. Any other
  // verdict may depend on the text of an error, which has to come from the whole compiler.
  bool agrees_without_front_end(std::size_t trial) {
    if (!bypasses_front_end_[trial] || options_.is_wanted || stopped()) return false;
    JudgeOptions options = options_.judge;
    options.run.bypass_front_end = true;
    Judgement judgement = judge(trials_[trial].program, trials_[trial].reference, target_, options);
    ++result_.compiles;
    if (judgement.verdict != Verdict::Agree) return false;
    result_.judgements[trial] = std::move(judgement);
    return true;
  }

  bool judge_halves(const Group& group) {
    const auto middle = group.begin() + std::ssize(group) / 2;
    const bool first = judge_group({group.begin(), middle});
    return judge_group({middle, group.end()}) || first;
  }

  bool judge_group(const Group& group) { return group.size() <= 1 ? judge_each(group) : judge_pack(group); }

  bool judge_pack(const Group& group) {
    JoinedCase joined;
    for (const std::size_t trial : group) {
      if (!joined.has_room_for(trials_[trial].program)) return judge_halves(group);
      joined.add(trials_[trial].program);
    }
    Reference reference = evaluate(joined.whole(), target_.info().dialect);
    if (reference.status != Reference::Status::Defined) return judge_halves(group);  // Too large together.
    if (stopped()) return true;

    RunOptions run = options_.judge.run;
    run.timeout_factor *= 1 + static_cast<int>(group.size()) / kProgramsPerLimit;
    run.bypass_front_end = bypasses_front_end_[group.front()];
    Execution execution = target_.run(joined.whole(), reference, run);
    if (execution.unsupported.empty()) ++result_.compiles;
    if (joined.splits(execution)) {
      compare_code(joined.whole(), reference, execution, target_, options_.judge);
      judge_shares(group, joined, execution);
      return false;
    }
    if (find_culprits(group, joined, execution)) return true;
    if (run.bypass_front_end) {  // Bypassing the front end may itself be what failed.
      if (stopped()) return true;
      run.bypass_front_end = false;
      execution = target_.run(joined.whole(), reference, run);
      ++result_.compiles;
    }

    Judgement judgement = judge_execution(joined.whole(), std::move(reference), std::move(execution),
                                          target_.info(), options_.judge);
    subtract_baseline({{&joined.whole(), &judgement}}, target_, options_.judge);
    if (judgement.verdict == Verdict::Diverge && judgement.side == Side::Static &&
        judgement.kinds.front() != Kind::Timeout) {
      result_.failed_packs.emplace_back(joined.whole(), std::move(judgement));
    }
    return true;
  }

  void judge_shares(const Group& group, const JoinedCase& joined, const Execution& execution) {
    std::vector<Judgement> judgements;
    judgements.reserve(group.size());
    std::vector<std::pair<const Case*, Judgement*>> judged;
    for (std::size_t part = 0; part < group.size(); ++part) {
      const Trial& trial = trials_[group[part]];
      judgements.push_back(judge_execution(trial.program, trial.reference, joined.share_of(part, execution),
                                           target_.info(), options_.judge));
      judged.emplace_back(&trial.program, &judgements.back());
    }
    subtract_baseline(judged, target_, options_.judge);
    for (std::size_t part = 0; part < group.size(); ++part) {
      if (judgements[part].verdict == Verdict::Refused) {
        judge_alone(group[part]);  // The refusal may be due to another program of the pack.
      } else {
        keep(group[part], std::move(judgements[part]));
      }
    }
  }

  // Judges every trial of a pack that failed.
  bool find_culprits(Group group, const JoinedCase& joined, const Execution& execution) {
    // Bisecting a pack that timed out would wait for the time limit at every level.
    if (execution.compiled.end == Observation::End::TimedOut ||
        execution.eager.end == Observation::End::TimedOut) {
      for (const std::size_t trial : group) judge_alone(trial);
      return true;  // If no trial hangs alone, the pack was just too slow.
    }
    const std::optional<std::size_t> suspect = joined.suspect(execution);
    if (!suspect) return judge_halves(group);

    // The trials before the suspect compiled without an error, so they are tried last.
    std::rotate(group.begin(), group.begin() + static_cast<std::ptrdiff_t>(*suspect), group.end());
    const bool guilty = judge_alone(group.front());
    group.erase(group.begin());
    if (!guilty && execution.failed_statement < 0) return judge_halves(group);  // The guess was wrong.
    return judge_group(group) || guilty;
  }

  const std::vector<Trial>& trials_;
  Target& target_;
  const PackOptions& options_;
  std::vector<bool> bypasses_front_end_;
  PackResult result_;
  bool stopped_ = false;
};

}  // namespace

PackResult judge_packed(const std::vector<Trial>& trials, Target& target, const PackOptions& options) {
  return Batch(trials, target, options).run();
}

}  // namespace conform
