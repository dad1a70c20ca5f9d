#include "oracle/reducer/reducer.h"

#include <algorithm>

#include "engine/program/case_file.h"
#include "oracle/reducer/origin.h"
#include "oracle/reducer/search.h"

namespace conform {
namespace {

// Most candidates of a pack are tried on spec. That pays only where a compile costs as much as many
// statements, as a target's large packs tell.
constexpr int kSmallestPackThatPays = 8;

bool take_if_shown(Reduction& reduction, Judgement judgement) {
  reduction.runs += judgement.execution.is_cached ? 0 : 1;
  reduction.unjudged = judgement.verdict == Verdict::Error;
  std::vector<Difference> shown =
      reduction.difference.gap == Gap::None ? differences_of(judgement) : std::vector{gap_of(judgement)};
  std::erase_if(shown, [&](const Difference& found) {
    return !found.is_like(reduction.difference) || judgement.warmup > 0;
  });
  if (shown.empty()) {
    // A slow run has come to a wrong result, or a wrong one to a crash: that is no all-clear.
    reduction.unjudged |= judgement.verdict == Verdict::Diverge &&
                          (reduction.difference.kind == Kind::Timeout || judgement.kinds[0] == Kind::Crash);
    return false;
  }
  const auto same = std::ranges::find(shown, reduction.difference.tensor, &Difference::tensor);
  reduction.difference = same == shown.end() ? shown.front() : *same;
  reduction.judgement = std::move(judgement);
  return true;
}

void go_cheap(Reduction& reduction, Target& target, JudgeOptions& options) {
  options.run.shortcuts = options.run.cached = true;
  const std::vector<std::string>& stages = target.info().stages;
  const auto own = std::ranges::find(stages, target.info().stage);
  // The first stage is only a front end, which costs more than the shortcuts of the second save.
  if (own - stages.begin() < 2) return;
  options.run.stage = *(own - 1);
  Reduction earlier = reduction;
  // In another tensor it may be another bug, which would then hide this one.
  const bool shows =
      shows_again(earlier, target, options) && earlier.difference.tensor == reduction.difference.tensor;
  reduction.runs = earlier.runs;
  shows ? void(reduction = std::move(earlier)) : options.run.stage.clear();
}

bool may_pack(const Reduction& start, const ReduceOptions& options) {
  return options.cheap && options.packs && start.judgement.side != Side::Static;
}

// In a pack, the other candidates may be what goes wrong, as when they reuse this one's memory.
template <class Search>
Reduction holding_alone(const Reduction& start, Target& target, ReduceOptions& options, Search search) {
  Reduction found = search(start);
  if (!may_pack(start, options) || options.limit.is_up()) return found;
  if (shows_again(found, target, options.judge) || found.unjudged) return found;
  options.packs = false;
  Reduction again = start;
  again.runs = found.runs;
  return shows_again(again, target, options.judge) ? search(again) : again;
}

// Where not even new names keep a bug, the other candidates of its pack may be hiding it.
Reduction polished(const Reduction& cut, Target& target, ReduceOptions options) {
  Reduction found = reducer::polish(cut, target, options);
  if (!may_pack(cut, options) || print_case(found.program) != print_case(cut.program)) return found;
  options.packs = false;
  return reducer::polish(std::move(found), target, options);
}

// Says whether the caller has what it asked for.
bool attempt(Reduction& reduction, Target& target, ReduceOptions options) {
  const JudgeOptions as_asked = options.judge;
  options.packs &= target.info().pack >= kSmallestPackThatPays;
  if (options.cheap) go_cheap(reduction, target, options.judge);
  reduction = holding_alone(reduction, target, options, [&](const Reduction& whole) {
    Reduction cut = reducer::cut(whole, target, options);
    return options.to_origin && cut.cut ? trace_to_origin(std::move(cut), target, options) : cut;
  });
  if (reduction.cut && options.enough && options.enough(reduction)) return true;
  if (reduction.cut) {
    reduction = holding_alone(reduction, target, options,
                              [&](const Reduction& cut) { return polished(cut, target, options); });
  }
  return confirm(reduction, target, as_asked);
}

}  // namespace

bool shows_again(Reduction& reduction, Target& target, const JudgeOptions& options) {
  return take_if_shown(reduction, judge(reduction.program, reduction.judgement.reference, target, options));
}

bool confirm(Reduction& reduction, Target& target, const JudgeOptions& options) {
  const auto metered = target.meter().during(Activity::Confirm);
  return reduction.confirmed =
             take_if_shown(reduction, confirm(reduction.program, reduction.judgement, target, options));
}

Reduction reduce(Reduction start, Target& target, const ReduceOptions& options) {
  const auto metered = target.meter().during(Activity::Reduce);
  cut_to_judged_call(start.program, start.judgement);
  ReduceOptions next = options;
  next.cheap = options.cheap && !options.judge.run.eager_only && start.difference.kind != Kind::Timeout;
  Reduction result = start;
  if (attempt(result, target, next) || options.limit.is_up()) return result;

  // The search leaned on a pack or a shortcut, or on what earlier programs left in the worker. If the case
  // itself doesn't, search again without the first two, and then with a fresh worker for each candidate.
  Reduction whole = start;
  whole.runs = result.runs;
  if (!confirm(whole, target, options.judge)) return whole;
  for (const bool fresh : {false, true}) {
    if (!fresh && !next.cheap) continue;
    next.cheap = false;
    result = whole;
    result.confirmed = false;
    ReduceOptions careful = next;
    careful.judge.run.fresh = fresh;
    if (attempt(result, target, careful)) return result;
    whole.runs = result.runs;
  }
  return whole;
}

}  // namespace conform
