#include "fuzz/campaign/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/eager/uses.h"
#include "fuzz/campaign/coverage.h"
#include "fuzz/generator/constructs.h"
#include "fuzz/generator/example_call.h"
#include "oracle/causes/pattern.h"

namespace conform {
namespace {

// A batch is large enough that programs of the rarer packing classes also fill their packs.
constexpr int kPacksInBatch = 12;

// Batches are smaller while many programs fail, because unsupported ops are only avoided from the next batch
// on.
constexpr int kPacksWhileLearning = 2;

// About how many compiles it can take to match a divergence to a known cause.
constexpr int kCompilesInReserve = 20;

// How many candidates to generate for each program that is run. A framework takes as long to run one program
// as the generator takes to make hundreds.
constexpr int kCandidatesIfSlow = 30;
constexpr int kCandidatesIfFast = 16;

// The percentage of programs that avoid known bugs. The rest may hit them, which reveals fixes and other bugs
// behind them.
constexpr int kPercentAvoided = 98;
constexpr std::uint64_t kSteeringSeed = 0x73746565;

constexpr std::uint64_t kOptionsSeed = 0x6f707473;
constexpr std::int64_t kPacksWithOneSetting = 4;
constexpr int kPercentOfOptions = 35;

constexpr int kPercentWithUnmodelledOps = 36;
constexpr int kPercentWithCustomOps = 15;
constexpr int kPercentWithNamedOps = 75;  // If --op names both modelled and unmodelled ops.

constexpr int kTriesOfConstructs = 4;
constexpr std::uint64_t kExampleSeed = 0x6578616d;

// The percentage that is kept of the programs whose backward raises in eager mode. Each needs its own
// compile.
constexpr int kPercentOfRejectedBackward = 35;

// Without --around, the percentage of programs that are mutants of reached programs.
constexpr int kPercentFromReached = 50;
constexpr int kTriesOfMutant = 40;
constexpr int kTriesOfSeparation = 30;
constexpr std::uint64_t kMutationSeed = 0x6d757461;

constexpr std::size_t kMostErrors = 20;

// On a user's compiler, unusual kinds of program are this many times rarer, because a new compiler has more
// bugs in the common ops.
constexpr int kRarityOnUsersCompiler = 3;

constexpr int kPerMille = 1000;

GeneratorOptions generator_for(const CampaignOptions& options, const TargetInfo& target) {
  GeneratorOptions generator = options.generator;
  generator.framework = target.framework;
  generator.plain_arguments = !target.rules.unpromised(Rules::Situation::ViewArguments).empty();
  if (!target.rules.unpromised(Rules::Situation::EagerRaises).empty()) generator.illegal_percent = 0;
  const bool generates_code = framework_of(target) != nullptr && framework_of(target)->generates_code;
  // A construct may add inputs whose data have to be listed, so it is combined with stress only on request.
  if (generates_code && !generator.stress_percent && generator.constructs.empty())
    generator.stress_percent = kUsualStressPercent;
  if (!options.uses(FeatureSwitch::Stress)) generator.stress_percent = 0;
  // Threads don't affect the kernels for a GPU.
  generator.may_use_threads = !generates_code || !target.vector_isa.empty();
  return generator;
}

bool runs_users_code(const TargetInfo& target) { return target.custom && target.custom->runs_users_code(); }
int rarity_on(const TargetInfo& target) { return runs_users_code(target) ? kRarityOnUsersCompiler : 1; }

Constructs allowed_constructs(const CampaignOptions& options, const TargetInfo& target) {
  Constructs allowed = target.constructs;
  std::erase_if(allowed, [&](Construct construct) { return !options.uses(construct); });
  return allowed;
}

ConstructOptions construct_options(const TargetInfo& target) {
  return {.framework = target.framework,
          .can_break_graph = !target.unsupported_constructs.contains(Construct::GraphBreaks),
          .has_strict_numerics = can_pin_draws(target) && !runs_users_code(target)};
}

GeneratorOptions mutator_options(const CampaignOptions& options, const TargetInfo& target) {
  GeneratorOptions mutator = options.generator;
  mutator.constructs = allowed_constructs(options, target);
  return mutator;
}

// Programs near a seed are compiled alone. In a pack, a pass would see a graph that no user gives it.
int pack_for(const CampaignOptions& options, const TargetInfo& target) {
  return options.uses(FeatureSwitch::Packing) && !options.eager_only && options.around.empty() ? target.pack
                                                                                               : 1;
}

SelectionOptions selection_for(const CampaignOptions& options, const TargetInfo& target) {
  // The engine is compared with eager mode on the generator's programs as they come, without selection.
  if (options.eager_only) return {.observable = false, .novelty = false};
  return {.candidates = framework_of(target) != nullptr ? kCandidatesIfSlow : kCandidatesIfFast,
          .observable = options.uses(FeatureSwitch::Observable),
          .novelty = options.uses(FeatureSwitch::Novelty),
          .lowerings = runs_users_code(target)};
}

}  // namespace

Job::Job(const Shared& shared, std::unique_ptr<Target> target)
    : shared_(shared),
      target_(std::move(target)),
      judging_{.run = {.eager_only = options_.eager_only}, .strides = options_.strides},
      pack_(pack_for(options_, info_)),
      selector_(generator_for(options_, info_), selection_for(options_, info_), options_.seed),
      mutator_(mutator_options(options_, info_)),
      model_blocks_(options_.generator, info_, allowed_constructs(options_, info_)),
      reach_(*target_, packing(1).judge),
      tracer_(info_.dialect) {}

void Job::count(const Case& program, const Judgement& judgement,
                const std::function<void(CampaignSummary&)>& also) {
  const std::size_t errors = shared_.state.with([&](CampaignSummary& summary, FindingStore&) {
    if (also) also(summary);
    return count_program(summary, judgement) && judgement.verdict == Verdict::Error
               ? summary.rules[std::string(to_string(Verdict::Error))].size()
               : 0;
  });
  if (errors == 0 || errors > kMostErrors) return;
  const std::string file = fmt::format("errors/{}.json", errors);
  shared_.folder.write(file, pinned_text(program, info_));
  shared_.state.warn(fmt::format("{}: {}", (options_.out / file).string(), judgement.rule));
}

void Job::admit(const Case& program, const Judgement& judgement, Provenance provenance) {
  if (judgement.mismatch == ReferenceMismatch::None && judgement.verdict == Verdict::Diverge)
    return shared_.triage.admit(program, judgement, std::move(provenance), info_);
  if (judgement.mismatch != ReferenceMismatch::None) shared_.mismatches.add(program, judgement, *target_);
  if (std::error_code ignored; !provenance.pending.empty() && judgement.verdict != Verdict::Error)
    std::filesystem::remove(provenance.pending, ignored);
}

std::int64_t Job::batch_size() {
  const std::int64_t most =
      pack_ == 1 ? 1 : (shared_.unsupported_ops.fails_often() ? kPacksWhileLearning : kPacksInBatch) * pack_;
  if (!options_.time) return most;
  const double left = std::chrono::duration<double>(shared_.limit.deadline - Clock::now()).count();
  // An unexamined divergence fails a campaign that has found nothing else, so such a campaign stops
  // generating a little early.
  const double reserve = std::min(kCompilesInReserve * seconds_per_compile_, options_.time->count() / 10);
  if (left < reserve && !shared_.state.has_failed()) return 0;
  const double programs_left = generated == 0 ? 8 * pack_ : left * static_cast<double>(generated) / seconds_;
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(std::min(programs_left / 4, 1e6)), pack_, most);
}

PackOptions Job::packing(int size) const {
  PackOptions options{.judge = judging_, .size = size, .stop = [this] { return shared_.limit.is_up(); }};
  options.judge.run.fast_paths = options_.uses(FeatureSwitch::FastPaths);
  return options;
}

template <class Take>
void Job::judge_all(const std::vector<Trial>& trials, const PackOptions& options, Take take) {
  const auto metered = target_->meter().during(Activity::Compare);
  const double start = shared_.state.seconds();
  const PackResult result = judge_packed(trials, *target_, options);
  seconds_per_compile_ = (shared_.state.seconds() - start) / std::max(result.compiles, 1);
  shared_.state.with([&](CampaignSummary& summary, FindingStore&) { summary.compiles += result.compiles; });

  for (std::size_t i = 0; i < trials.size(); ++i) {
    const std::optional<Judgement>& judgement = result.judgements[i];
    if (!judgement || judgement->execution.failure == kAbandoned) continue;
    const Coverage coverage =
        judgement->compared() ? coverage_of(trials[i].program, judgement->reference, tracer_) : Coverage();
    if (judgement->verdict == Verdict::Agree && judgement->mismatch == ReferenceMismatch::None &&
        !options_.eager_only && uses_only_basic_features(trials[i].program))
      shared_.samples.offer(trials[i].program, coverage, info_);
    take(i, *judgement, coverage);
  }
  for (const auto& [pack, judgement] : result.failed_packs) admit(pack, judgement);
}

void Job::judge_again(std::span<const Recheck> rechecks) {
  std::vector<Trial> trials;
  for (const Recheck& recheck : rechecks) {
    Trial& trial = trials.emplace_back(Trial{for_target(recheck.program, info_)});
    trial.reference = evaluate(trial.program, info_.dialect);
  }
  judge_all(trials, packing(pack_), [&](std::size_t i, const Judgement& judgement, const Coverage&) {
    admit(trials[i].program, judgement, rechecks[i].provenance);
  });
}

void Job::fuzz(std::int64_t first, std::int64_t end, const std::vector<Cause>& causes) {
  const double start = shared_.state.seconds();
  const auto metered = target_->meter().during(Activity::Generate);
  const Steering::Forecast forecast = steers_ ? shared_.steering.forecast(causes) : Steering::Forecast();
  model_blocks_.set_fired_patterns(shared_.state.with(
      [](const CampaignSummary& summary, const FindingStore&) { return summary.patterns.fired; }));
  std::vector<Planned> batch;
  for (std::int64_t index = first; index < end; ++index) {
    std::optional<Planned> planned = mutate(index, forecast);
    if (!planned) planned = choose(index, forecast);
    if (!planned->parent && exports_ && !options_.eager_only) call_with_example_first(*planned, forecast);
    if (options_.vary_options) planned->mutant.program.options = options_for(index);
    // Only a program that is compiled alone tells at once whether it is reached.
    if (planned->parent && reach_.mode() == Reach::Mode::Measured && shared_.pool.has_reached())
      test({&*planned, 1}, 1, causes);
    else
      batch.push_back(std::move(*planned));
  }
  if (!batch.empty()) test(batch, pack_, causes);
  seconds_ += shared_.state.seconds() - start;
  shared_.state.count_costs(*target_);
}

void Job::call_with_example_first(Planned& planned, const Steering::Forecast& forecast) const {
  Choices choices(options_.seed ^ kExampleSeed, planned.index);
  std::optional<Generated> called = add_example_call(planned.mutant, choices);
  if (called && !forecast.expects_known_bug(called->program, called->reference))
    planned.mutant = {std::move(*called)};
}

void Job::test(std::span<const Planned> planned, int pack, const std::vector<Cause>& causes) {
  std::vector<Trial> trials;
  for (const Planned& one : planned) trials.push_back({one.mutant.program, one.mutant.reference});
  PackOptions options = packing(pack);
  options.judge.reach = reach_.is_worth_measuring(pack);
  options.judge.run.every_stage = options.judge.reach;

  target_->take_fired_patterns();  // Those of the corpus and of diagnoses don't count.
  judge_all(trials, options, [&](std::size_t i, const Judgement& judgement, const Coverage& coverage) {
    const std::optional<bool> reached = reach_.of(trials[i], judgement, options);
    learn_from(planned[i], judgement, reached);
    Provenance provenance;
    if (steers_ && judgement.compared())
      provenance.patterns = shared_.steering.count_sent(trials[i].program, judgement, causes);
    // A divergence is saved before it is counted.
    admit(trials[i].program, judgement, std::move(provenance));
    if (steers_ && framework_of(info_) != nullptr)
      shared_.unsupported_ops.learn(trials[i].program, judgement);
    ++generated;
    changed += judgement.execution.compiled.returned() && !judgement.execution.ran_unchanged ? 1 : 0;
    compared += judgement.compared() && (options_.eager_only || judgement.mismatch == ReferenceMismatch::None)
                    ? 1
                    : 0;
    count(trials[i].program, judgement, [&](CampaignSummary& summary) {
      ++summary.checkpoint.generated;
      summary.checkpoint.next_program = std::max(summary.checkpoint.next_program, planned[i].index + 1);
      add_coverage(summary.coverage, coverage);
      if (planned[i].is_model_block && judgement.compared())
        ++summary.coverage.hazards[hazard_name(Construct::ModelBlocks)];
      if (reach_.mode() == Reach::Mode::Unknown) return;
      summary.reached = summary.reached.value_or(0) + (reached == true ? 1 : 0);
      summary.reach_unknown += reached ? 0 : 1;
    });
  });
  shared_.state.count_patterns(*target_);
}

void Job::learn_from(const Planned& planned, const Judgement& judgement, std::optional<bool> reached) {
  const bool is_measured = reach_.mode() == Reach::Mode::Measured;
  const bool agrees = judgement.verdict == Verdict::Agree;
  if (!planned.parent) {
    if (is_measured && reached == true && agrees && judgement.reference.status == Reference::Status::Defined)
      shared_.pool.add_reached(planned.mutant.program);
  } else if (is_measured ? reached.has_value() : !options_.around.empty() && judgement.compared()) {
    shared_.pool.learn(*planned.parent, planned.mutant, is_measured ? reached : std::nullopt, agrees);
  }
}

// Returns nothing if the program should be generated instead.
std::optional<Job::Planned> Job::mutate(std::int64_t index, const Steering::Forecast& forecast) {
  SeedPool& pool = shared_.pool;
  Choices choices(options_.seed ^ kMutationSeed, index);
  const bool is_aimed = !options_.around.empty();
  if (pool.is_empty() || !(is_aimed || choices.percent(kPercentFromReached))) return std::nullopt;
  const Steering::Forecast& avoided = choices.percent(kPercentAvoided) ? forecast : nothing_avoided_;
  for (int tries = kTriesOfMutant; tries > 0 || is_aimed; --tries) {
    SeedPool::Parent parent = pool.draw(choices);
    Case& program = parent.program = for_target(std::move(parent.program), info_);
    if (parent.is_untried || tries == 0)
      return Planned{index, {{program, evaluate(program, info_.dialect)}}, parent};
    std::optional<Mutant> mutant = mutator_.mutate(program, choices, parent.weights);
    for (int more = parent.seeks_separation ? kTriesOfSeparation : 0;
         more > 0 && !(mutant && pool.separates_sizes(parent, mutant->program)); --more)
      mutant = mutator_.mutate(program, choices, parent.weights);
    if (mutant && is_worth_compiling(*mutant, avoided, choices) &&
        (!constructs_of(mutant->program).empty() ||
         try_constructs(*mutant, draw_constructs(options_.generator.constructs, {}, false, 1, choices),
                        avoided, choices)) &&
        pool.is_new(mutant->program))
      return Planned{index, std::move(*mutant), std::move(parent)};
  }
  return std::nullopt;
}

void Job::triage() {
  const double start = shared_.state.seconds();
  shared_.triage.work(*target_);
  seconds_ += shared_.state.seconds() - start;
}

Job::Planned Job::choose(std::int64_t index, const Steering::Forecast& forecast) {
  // One random draw decides for all the candidates. With a draw for each, some candidate with a known bug
  // would nearly always get through.
  Choices choices(options_.seed ^ kSteeringSeed, index);
  const Steering::Forecast& avoided = choices.percent(kPercentAvoided) ? forecast : nothing_avoided_;
  const std::optional<Scope> supported = shared_.unsupported_ops.draw_scope(choices);
  Constructs constructs = constructs_for(index, choices);
  ExtraOps extra = draw_extra(choices);
  if (extra == ExtraOps::Custom && supported && supported->skipped.contains(kCustomOp))
    extra = ExtraOps::None;
  if (extra == ExtraOps::Unmodelled && exports_ && !options_.generator.names_ops() &&
      shared_.unsupported_ops.leaves_out_unmodelled_ops(choices))
    extra = ExtraOps::None;
  KnownBugTest hits_known_bug;
  if (!avoided.is_empty()) {
    hits_known_bug = [&](const Generated& candidate) {
      return avoided.expects_known_bug(candidate.program, candidate.reference);
    };
  }
  const auto avoid = [&](Generated& candidate) {
    return avoided.expects_known_bug(candidate.program, candidate.reference) ||
           !try_constructs(candidate, constructs, avoided, choices);
  };
  const Scope* scope = supported ? &*supported : nullptr;
  const auto complete = [&](Generated& block, const Constructs& added) {
    return is_worth_compiling(block, avoided, choices) && try_constructs(block, added, avoided, choices);
  };
  if (constructs.erase(Construct::ModelBlocks) > 0) {
    if (std::optional<Generated> block = model_blocks_.draw(constructs, scope, complete, choices))
      return {.index = index, .mutant = {std::move(*block)}, .is_model_block = true};
  }
  return {index, {selector_.next(index, avoid, scope, constructs, extra, hits_known_bug)}};
}

// Converts the usual percentage of a kind of program to its share on this target, in thousandths.
int Job::per_mille_of(int percent) const { return percent * kPerMille / (100 * rarity_on(info_)); }

ExtraOps Job::draw_extra(Choices& choices) const {
  const GeneratorOptions& named = options_.generator;
  if (!named.unmodelled_ops.empty() && (named.ops.empty() || choices.percent(kPercentWithNamedOps)))
    return ExtraOps::Unmodelled;
  if (!info_.framework || info_.scope.only_table || named.names_ops()) return ExtraOps::None;
  const int unmodelled =
      options_.uses(FeatureSwitch::UnmodelledOps) ? per_mille_of(kPercentWithUnmodelledOps) : 0;
  const bool has_custom = options_.uses(FeatureSwitch::CustomOps) && info_.dialect == Dialect::Torch;
  const int custom = has_custom ? per_mille_of(kPercentWithCustomOps) : 0;
  const int roll = choices.below(kPerMille);
  return roll < unmodelled            ? ExtraOps::Unmodelled
         : roll < unmodelled + custom ? ExtraOps::Custom
                                      : ExtraOps::None;
}

Constructs Job::constructs_for(std::int64_t index, Choices& choices) const {
  // A construct adds ops of its own. A runtime's file leaves out few ops, so they are likely to be allowed.
  const bool is_narrow = exports_ ? info_.scope.only_table : !info_.scope.allows_everything();
  const bool only_named =
      options_.eager_only || is_narrow || options_.generator.names_ops() || selector_.stress_of(index);
  return draw_constructs(options_.generator.constructs,
                         only_named ? Constructs() : allowed_constructs(options_, info_), exports_,
                         rarity_on(info_), choices);
}

bool Job::try_constructs(Generated& generated, const Constructs& constructs,
                         const Steering::Forecast& avoided, Choices& choices) {
  for (int tries = 0; tries < kTriesOfConstructs && !constructs.empty(); ++tries) {
    std::optional<Generated> richer =
        add_constructs(generated, constructs, choices, construct_options(info_));
    if (!richer || (exports_ && outside_scope(richer->program, info_.dialect, info_.scope)) ||
        !is_worth_compiling(*richer, avoided, choices))
      continue;
    generated = std::move(*richer);
    return true;
  }
  return constructs.empty();
}

// A program that would only hit an avoided bug is dropped. The engine doesn't know the rules of autograd and
// some other constructs, so such programs are first run in eager mode. Most that raise there are dropped, and
// so are those without a non-zero gradient.
bool Job::is_worth_compiling(const Generated& generated, const Steering::Forecast& avoided,
                             Choices& choices) {
  const Case& program = generated.program;
  if (avoided.expects_known_bug(program, generated.reference)) return false;
  if (!eager_may_reject(program)) return true;
  const Observation eager = target_->run(program, generated.reference, {.eager_only = true}).eager;
  if (eager.end == Observation::End::NotRun) return true;
  if (!eager.returned())
    return eager.raised_in_backward && !eager.gradients.empty() &&
           program.settings.random != Randomness::Free && !avoided.expects_known_bug_if_backward_raises() &&
           choices.percent(kPercentOfRejectedBackward);
  return !program.backward || std::ranges::any_of(eager.gradients, [](const auto& entry) {
    const Array& gradient = entry.second;
    return std::ranges::any_of(gradient.data, [&](Number number) {
      return std::isnormal(std::abs(as_complex(number, gradient.dtype)));
    });
  });
}

// Only programs with the same options can share a pack, so consecutive programs get the same options.
Options Job::options_for(std::int64_t index) const {
  Choices choices(options_.seed ^ kOptionsSeed, index / (kPacksWithOneSetting * info_.pack));
  Options options;
  for (const auto& [key, values] : info_.vary) {
    if (choices.percent(kPercentOfOptions)) options[key] = choices.pick(values);
  }
  return options;
}

}  // namespace conform
