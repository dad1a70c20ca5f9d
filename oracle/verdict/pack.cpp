#include "oracle/verdict/pack.h"

#include <algorithm>
#include <map>

#include "oracle/verdict/joining.h"

namespace conform {
namespace {

// Above this risk, a program is expected to cost its pack more than a compile of its own does. One failure
// alone never reaches it, since some of what describes a statement describes most others too.
constexpr double kRiskToGoAlone = 0.5;

// A pack gets the time limit once more for each so many programs.
constexpr int kProgramsPerLimit = 16;

// Whether the case would have kept a pack from returning.
bool spoils_a_pack(const Judgement& judgement) {
  const Execution& execution = judgement.execution;
  const Observation::End end = execution.compiled.end;
  return !execution.failure.empty() || !execution.eager.returned() ||
         (end != Observation::End::Returned && end != Observation::End::NotRun);
}

// One call of Packer::judge.
class Batch {
 public:
  Batch(const std::vector<Trial>& trials, Target& target, const PackOptions& options,
        FailureForecast& forecast)
      : trials_(trials),
        target_(target),
        options_(options),
        forecast_(forecast),
        features_(trials.size()),
        plain_(trials.size()) {
    result_.judgements.resize(trials.size());
  }

  PackResult run() && {
    const Dialect dialect = target_.info().dialect;
    std::map<std::string, Group> classes;
    Group loners;
    for (std::size_t i = 0; i < trials_.size(); ++i) {
      const Case& program = trials_[i].program;
      const Reference& reference = trials_[i].reference;
      const bool defined = reference.status == Reference::Status::Defined;
      const bool illegal =
          reference.status == Reference::Status::Illegal && reference.phase != Step::Phase::Setup;
      plain_[i] = options_.size > 1 && options_.judge.run.shortcuts && target_.info().skips_front_end &&
                  (defined || illegal) && is_plain(program, dialect);
      if (options_.size <= 1 || !defined || changes_layout_of_argument(program, dialect)) {
        loners.push_back(i);
        continue;
      }
      if (options_.predict) features_[i] = FailureForecast::features_of(program, dialect);
      classes[packing_class(program, dialect) + (plain_[i] ? ", plain" : "")].push_back(i);
    }
    for (const auto& entry : classes) {
      const Group& members = entry.second;
      const auto size = static_cast<std::size_t>(options_.size);
      const std::size_t packs = (members.size() + size - 1) / size;
      const auto bound = [&](std::size_t pack) {
        return members.begin() + static_cast<std::ptrdiff_t>(members.size() * pack / packs);
      };
      for (std::size_t pack = 0; pack < packs; ++pack) judge_group({bound(pack), bound(pack + 1)});
    }
    judge_each(loners);
    return std::move(result_);
  }

 private:
  using Group = std::vector<std::size_t>;

  bool stopped() { return stopped_ = stopped_ || (options_.stop && options_.stop()); }
  // The caller's chance is measured, not guessed from one failure, so it counts double.
  double risk(std::size_t trial) const {
    return std::max(forecast_.risk(features_[trial]), options_.predict ? 2 * trials_[trial].risk : 0);
  }

  // This and those that call it say whether they met anything that explains why a pack of these trials fails.
  bool judge_alone(std::size_t trial) {
    if (stopped()) return true;
    const Judgement& judgement = result_.judgements[trial].emplace(
        judge(trials_[trial].program, trials_[trial].reference, target_, options_.judge));
    ++result_.compiles;
    if (!spoils_a_pack(judgement)) {
      forecast_.passed(features_[trial]);
      return false;
    }
    forecast_.failed(features_[trial], judgement.execution.failed_statement);
    return true;
  }

  bool judge_each(const Group& group) {
    bool failed = false;
    for (const std::size_t trial : group) failed |= !agrees_plainly(trial) && judge_alone(trial);
    return failed;
  }

  // Any other verdict may rest on the text of an error, which has to be the compiler's own.
  bool agrees_plainly(std::size_t trial) {
    if (!plain_[trial] || stopped()) return false;
    JudgeOptions options = options_.judge;
    options.run.plain = true;
    Judgement judgement = judge(trials_[trial].program, trials_[trial].reference, target_, options);
    ++result_.compiles;
    if (judgement.verdict != Verdict::Agree) return false;
    forecast_.passed(features_[trial]);
    result_.judgements[trial] = std::move(judgement);
    return true;
  }

  bool judge_halves(const Group& group) {
    const auto middle = group.begin() + std::ssize(group) / 2;
    const bool first = judge_group({group.begin(), middle});
    return judge_group({middle, group.end()}) || first;
  }

  bool judge_group(Group group) {
    // A compiler stops at the first statement that it cannot take, so the likeliest ones come first.
    std::ranges::stable_sort(group, std::greater{}, [&](std::size_t trial) { return risk(trial); });
    bool failed = false;
    while (!group.empty() && risk(group.front()) > kRiskToGoAlone) {
      failed |= judge_each({group.front()});
      group.erase(group.begin());
    }
    return (group.size() <= 1 ? judge_each(group) : judge_pack(group)) || failed;
  }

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
    run.patience *= 1 + static_cast<int>(group.size()) / kProgramsPerLimit;
    run.plain = plain_[group.front()];
    Execution execution = target_.run(joined.whole(), reference, run);
    if (execution.unsupported.empty()) ++result_.compiles;
    if (joined.splits(execution)) {
      for (std::size_t part = 0; part < group.size(); ++part) {
        judge_share(group[part], joined.share_of(part, execution));
      }
      return false;
    }
    if (find_culprits(group, joined, execution)) return true;
    if (run.plain) {  // The shortcut itself may be what failed.
      if (stopped()) return true;
      run.plain = false;
      execution = target_.run(joined.whole(), reference, run);
      ++result_.compiles;
    }

    Judgement judgement = judge_execution(joined.whole(), std::move(reference), std::move(execution),
                                          target_.info(), options_.judge);
    if (judgement.verdict == Verdict::Diverge && judgement.side == Side::Static &&
        judgement.kinds.front() != Kind::Timeout) {
      result_.failed_packs.emplace_back(joined.whole(), std::move(judgement));
    }
    return true;
  }

  void judge_share(std::size_t trial, Execution share) {
    const Judgement& judgement = result_.judgements[trial].emplace(judge_execution(
        trials_[trial].program, trials_[trial].reference, std::move(share), target_.info(), options_.judge));
    forecast_.passed(features_[trial]);
    // The excuse may be another program's.
    if (judgement.verdict == Verdict::Refused) {
      result_.judgements[trial].reset();
      judge_alone(trial);
    }
  }

  // Judges every trial of a pack that failed.
  bool find_culprits(Group group, const JoinedCase& joined, const Execution& execution) {
    // Halving would wait out the limit again and again.
    if (execution.compiled.end == Observation::End::TimedOut ||
        execution.eager.end == Observation::End::TimedOut) {
      for (const std::size_t trial : group) judge_alone(trial);
      return true;  // If none hangs alone, the pack was only long.
    }
    const std::optional<std::size_t> suspect = joined.suspect(execution);
    if (!suspect) return judge_halves(group);

    // Those before the suspect got further than it did, so they go last.
    std::rotate(group.begin(), group.begin() + static_cast<std::ptrdiff_t>(*suspect), group.end());
    const bool guilty = judge_alone(group.front());
    group.erase(group.begin());
    if (!guilty && execution.failed_statement < 0) return judge_halves(group);  // The guess was wrong.
    return judge_group(std::move(group)) || guilty;
  }

  const std::vector<Trial>& trials_;
  Target& target_;
  const PackOptions& options_;
  FailureForecast& forecast_;
  std::vector<FailureForecast::Features> features_;  // Empty for a trial that nothing is learned from.
  std::vector<bool> plain_;
  PackResult result_;
  bool stopped_ = false;
};

}  // namespace

PackResult Packer::judge(const std::vector<Trial>& trials, const PackOptions& options) {
  return Batch(trials, *target_, options, forecast_).run();
}

PackResult judge_packed(const std::vector<Trial>& trials, Target& target, const PackOptions& options) {
  return Packer(target).judge(trials, options);
}

}  // namespace conform
