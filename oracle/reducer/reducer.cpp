#include "oracle/reducer/reducer.h"

#include <algorithm>

#include "engine/program/case_file.h"
#include "oracle/reducer/origin.h"
#include "oracle/reducer/search.h"

namespace conform {
namespace {

// Most candidates in a pack are speculative. That pays only if a compile has a high fixed cost, which is so
// for targets with a large pack size.
constexpr int kSmallestPackThatPays = 8;

bool update_if_reproduced(Reduction& reduction, Judgement judgement) {
  reduction.runs += judgement.execution.is_cached ? 0 : 1;
  reduction.inconclusive = judgement.verdict == Verdict::Error;
  std::vector<Difference> shown = reduction.difference.mismatch == ReferenceMismatch::None
                                      ? differences_of(judgement)
                                      : std::vector{mismatch_of(judgement)};
  std::erase_if(shown, [&](const Difference& found) {
    return !found.is_like(reduction.difference) || judgement.warmup > 0;
  });
  if (shown.empty()) {
    // If a timeout has turned into another divergence, or any difference into a crash, the bug isn't ruled
    // out.
    reduction.inconclusive |=
        judgement.verdict == Verdict::Diverge &&
        (reduction.difference.kind == Kind::Timeout || judgement.kinds[0] == Kind::Crash);
    return false;
  }
  const auto same = std::ranges::find(shown, reduction.difference.tensor, &Difference::tensor);
  reduction.difference = same == shown.end() ? shown.front() : *same;
  reduction.judgement = std::move(judgement);
  return true;
}

// Turns on fast paths and cached verdicts, and selects the previous stage if the difference shows there.
void use_fast_options(Reduction& reduction, Target& target, JudgeOptions& options) {
  options.run.fast_paths = options.run.cached = true;
  const std::vector<std::string>& stages = target.info().stages;
  const auto own = std::ranges::find(stages, target.info().stage);
  // The first stage is only the front end. Running it costs more than running the second stage with fast
  // paths.
  if (own - stages.begin() < 2) return;
  options.run.stage = *(own - 1);
  Reduction earlier = reduction;
  // A difference in another tensor may be another bug, which would then hide this one.
  const bool shows =
      reproduces(earlier, target, options) && earlier.difference.tensor == reduction.difference.tensor;
  reduction.runs = earlier.runs;
  shows ? void(reduction = std::move(earlier)) : options.run.stage.clear();
}

bool may_pack(const Reduction& start, const ReduceOptions& options) {
  return options.fast && options.packs && start.judgement.side != Side::Static;
}

// Runs `search`, and repeats it without packs if its result doesn't reproduce alone. In a pack, a candidate
// may be wrong only because of the other candidates, for example if they reuse its memory.
template <class Search>
Reduction search_and_check_alone(const Reduction& start, Target& target, ReduceOptions& options,
                                 Search search) {
  Reduction found = search(start);
  if (!may_pack(start, options) || options.limit.is_up()) return found;
  if (reproduces(found, target, options.judge) || found.inconclusive) return found;
  options.packs = false;
  Reduction again = start;
  again.runs = found.runs;
  return reproduces(again, target, options.judge) ? search(again) : again;
}

// If not even renaming keeps the bug, then packing is probably hiding it, so this tries again without packs.
Reduction simplify_or_retry_unpacked(const Reduction& reduced, Target& target, ReduceOptions options) {
  Reduction found = reducer::simplify(reduced, target, options);
  if (!may_pack(reduced, options) || print_case(found.program) != print_case(reduced.program)) return found;
  options.packs = false;
  return reducer::simplify(std::move(found), target, options);
}

// Reduces once with these options. Returns true if the result is confirmed, or if `stop_early` accepted it.
bool attempt(Reduction& reduction, Target& target, ReduceOptions options) {
  const JudgeOptions as_asked = options.judge;
  options.packs &= target.info().pack >= kSmallestPackThatPays;
  if (options.fast) use_fast_options(reduction, target, options.judge);
  reduction = search_and_check_alone(reduction, target, options, [&](const Reduction& whole) {
    Reduction reduced = reducer::remove_statements(whole, target, options);
    return options.to_origin && reduced.removal_done ? trace_to_origin(std::move(reduced), target, options)
                                                     : reduced;
  });
  if (reduction.removal_done && options.stop_early && options.stop_early(reduction)) return true;
  if (reduction.removal_done) {
    reduction = search_and_check_alone(reduction, target, options, [&](const Reduction& reduced) {
      return simplify_or_retry_unpacked(reduced, target, options);
    });
  }
  return confirm(reduction, target, as_asked);
}

}  // namespace

bool reproduces(Reduction& reduction, Target& target, const JudgeOptions& options) {
  return update_if_reproduced(reduction,
                              judge(reduction.program, reduction.judgement.reference, target, options));
}

bool confirm(Reduction& reduction, Target& target, const JudgeOptions& options) {
  const auto metered = target.meter().during(Activity::Confirm);
  return reduction.confirmed = update_if_reproduced(
             reduction, confirm(reduction.program, reduction.judgement, target, options));
}

Reduction reduce(Reduction start, Target& target, const ReduceOptions& options) {
  const auto metered = target.meter().during(Activity::Reduce);
  truncate_to_judged_call(start.program, start.judgement);
  ReduceOptions next = options;
  next.fast = options.fast && !options.judge.run.eager_only && start.difference.kind != Kind::Timeout;
  Reduction result = start;
  if (attempt(result, target, next) || options.limit.is_up()) return result;

  // The result wasn't confirmed, so the search relied on a pack, on a fast path, or on state that earlier
  // programs left in the worker. If the original case is confirmed, search again without packs and fast
  // paths, and then with a fresh worker for each candidate.
  Reduction whole = start;
  whole.runs = result.runs;
  if (!confirm(whole, target, options.judge)) return whole;
  for (const bool fresh : {false, true}) {
    if (!fresh && !next.fast) continue;
    next.fast = false;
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
