#include "fuzz/campaign/campaign.h"

#include <fmt/core.h>
#include <malloc.h>

#include <future>
#include <limits>

#include "engine/support/error.h"
#include "fuzz/campaign/corpus_replay.h"
#include "fuzz/campaign/job.h"
#include "fuzz/campaign/shortfalls.h"
#include "oracle/findings/corpus.h"
#include "oracle/verdict/shortfalls.h"

namespace conform {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{200};
constexpr int kProgressReportsPerCheckpoint = 5;
constexpr int kProgressReportsPerPage = 25;

// Once the campaign is over: how long a running program may continue, how long the remaining divergences may
// be matched to causes, and how long confirming them may take.
constexpr std::chrono::seconds kGracePeriodForRuns{3};
constexpr std::chrono::seconds kGracePeriodForMatching{5};
constexpr std::chrono::seconds kGracePeriodForConfirming{15};

// How many corpus cases a job replays at a time. They share packs.
constexpr std::size_t kCasesAtOnce = 64;

// With fewer generated programs than this, the fraction that could be compared means nothing.
constexpr int kFewestGenerated = 20;

constexpr const char* kNothingReached =
    "no program reached the change: the target generated the same code as the baseline for each";

class Campaign {
 public:
  Campaign(const CampaignOptions& options, const CampaignHooks& hooks)
      : hooks_(hooks),
        corpus_(list_corpus(options.corpus)),
        first_target_(start(options)),
        asked_(suited_to_target(options)),
        unusable_seeds_(add_seeds()),
        folder_(options.out),
        resumed_state_(open_campaign(asked_, first_target_->info())),
        start_(launch_ - in_ticks(std::chrono::duration<double>(resumed_state_.summary.seconds))),
        limit_{options_.time ? start_ + in_ticks(*options_.time) : Clock::time_point::max(), &stop_},
        jobs_(options.jobs) {}

  CampaignProgress run() {
    if (hooks_.opened) hooks_.opened(resumed_state_.summary, resumed_state_.resumed);
    for (const std::string& warning : resumed_state_.warnings) state_.warn(warning);
    for (const std::string& warning : first_target_->info().warnings) state_.warn(warning);
    for (const std::string& warning : unusable_seeds_) state_.warn_in_reports(warning);
    if (corpus_.empty() && !options_.corpus.empty()) state_.warn("the corpus has no case files (*.json)");
    for (const StoredCase& sample : resumed_state_.samples) samples_.admit(sample.program);

    try {
      // No finding can be called new until the whole corpus has been replayed, so triage waits for that.
      in_threads(options_.jobs, [this](int job) { replay_corpus(job); });
      has_replayed_ = corpus_.empty() || !limit_.is_up();
      if (!limit_.is_up())
        in_threads(1, [this](int job) { rechecks_ = corpus_replay_.recheck_earlier_findings(*jobs_[job]); });
      in_threads(options_.jobs, [this](int job) { fuzz(*jobs_[job]); });
    } catch (...) {
      close();  // The findings are saved even if a job failed.
      throw;
    }
    abandon_at_ = Clock::now() + kGracePeriodForConfirming;
    const TimeLimit last{Clock::now() + kGracePeriodForMatching};
    has_replayed_ ? triage_.finish(jobs_[0]->target(), last) : triage_.postpone(jobs_[0]->target().info());
    close();
    return report_progress();
  }

 private:
  static Clock::duration in_ticks(std::chrono::duration<double> time) {
    return std::chrono::ceil<std::chrono::milliseconds>(time);
  }

  std::unique_ptr<Target> start(const CampaignOptions& options) const {
    TargetOptions target = options.target;
    target.abandon = [this] { return Clock::now() > abandon_at_.load(); };
    return hooks_.start ? hooks_.start(target) : start_target(target);
  }

  CampaignOptions suited_to_target(CampaignOptions options) const {
    options.generator.dialect = first_target_->info().dialect;
    options.generator.scope = first_target_->info().scope;
    Choices choices(0, 0);
    Generator(options.generator).generate(choices);  // Rejects bad options before the folder is touched.
    for (const Construct construct : options.generator.constructs) {
      if (first_target_->info().unsupported_constructs.contains(construct))
        throw std::invalid_argument(fmt::format("--with {}: the target {} doesn't compile such programs",
                                                to_string(construct), first_target_->info().name));
    }
    if (options.vary_options && first_target_->info().vary.empty())
      throw std::invalid_argument("--vary-options: " + first_target_->info().name +
                                  " has no options to vary");
    if (!options.generator.unmodelled_ops.empty() && first_target_->info().scope.only_table)
      throw std::invalid_argument(fmt::format("--op {}: the target's file allows only the ops that it lists",
                                              *options.generator.unmodelled_ops.begin()));
    return options;
  }

  // Fills the pool, and returns a warning for each seed that is left out.
  std::vector<std::string> add_seeds() {
    const TargetInfo& target = first_target_->info();
    std::vector<std::string> left_out;
    for (const auto& [path, program] : asked_.around) {
      if (const auto mistake = target.framework ? target.framework->refusal(program) : std::nullopt)
        throw CaseError(fmt::format("{}: {}", path.string(), *mistake));
      try {
        pool_.add_untried(as_seed(program, target));
      } catch (const CaseError& error) {
        left_out.push_back(fmt::format("{} cannot be mutated: {}", path.string(), error.what()));
      }
    }
    if (!left_out.empty() && pool_.is_empty()) throw CaseError("--around: " + left_out.front());
    return left_out;
  }

  void warn_of_reach(Reach::Mode mode) {
    if (!options_.target.baseline || options_.eager_only || mode == Reach::Mode::Measured) return;
    if (mode == Reach::Mode::Unknown)
      state_.warn_in_reports("neither side shows the code that it generates, so 'reached' is not counted");
    else if (!options_.around.empty())
      state_.warn_in_reports(
          "the baseline generates other code even for trivial programs, so every program counts as reached");
  }

  // Notes if the campaign has missed what it was aimed at.
  void check_aim() {
    const CampaignSummary summary = state_.with([](CampaignSummary& all, FindingStore&) { return all; });
    std::vector<std::string> missed;
    if (const std::size_t left = pool_.untried_count(); left > 0)
      state_.warn_in_reports(fmt::format("{} of the cases from --around never ran; allow more time", left));
    if (summary.reached == 0 && summary.checkpoint.generated > 0) {
      if (options_.around.empty())
        state_.warn_in_reports(kNothingReached + std::string("; aim at your change with --around"));
      else
        missed.emplace_back(kNothingReached);
    }
    const Words& ops = options_.generator.unmodelled_ops;
    if (options_.around.empty() && !ops.empty() &&
        std::ranges::none_of(summary.coverage.calls, [&](const auto& call) {
          return ops.contains(call.first.substr(0, call.first.find('(')));
        }))
      missed.push_back(fmt::format("no program called {}; write a case that does, and give it to --around",
                                   join(ops, " or ")));
    state_.with([&](CampaignSummary& all, FindingStore&) {
      std::ranges::move(missed, std::back_inserter(all.shortfalls));
    });
  }

  // Runs `work` on `count` threads, while this thread reports progress and saves. An exception in any thread
  // stops the others.
  void in_threads(int count, const std::function<void(int)>& work) {
    const auto stopping_on_error = [this](const std::function<void()>& part) {
      try {
        part();
      } catch (...) {
        stop_ = true;
        abandon_at_ = Clock::now() + kGracePeriodForRuns;
        throw;
      }
    };
    std::vector<std::future<void>> threads;
    threads.reserve(count);
    for (int job = 0; job < count; ++job)
      threads.push_back(std::async(std::launch::async, stopping_on_error, [&work, job] { work(job); }));
    stopping_on_error([&] {
      for (std::future<void>& thread : threads) {
        while (thread.wait_for(kProgressInterval) == std::future_status::timeout) watch();
        thread.get();
      }
    });
  }

  bool is_over() {
    if (hooks_.stop != nullptr && *hooks_.stop) stop_ = true;
    return limit_.is_up();
  }

  void watch() {
    if (is_over()) abandon_at_ = std::min(abandon_at_.load(), Clock::now() + kGracePeriodForRuns);
    report_progress();
    if (++reports_ % kProgressReportsPerCheckpoint != 0) return;
    state_.save(reports_ % kProgressReportsPerPage == 0);
    // Otherwise the memory of one case with huge tensors would never be returned to the system.
    malloc_trim(0);
  }

  CampaignProgress report_progress() {
    CampaignProgress progress = state_.progress();
    if (hooks_.progress) state_.with([&](CampaignSummary&, FindingStore&) { hooks_.progress(progress); });
    return progress;
  }

  // One pack of new programs is run before each chunk of the corpus, so that a long replay doesn't delay all
  // fuzzing.
  void replay_corpus(int number) {
    const Clock::time_point launch = number == 0 ? launch_ : Clock::now();
    jobs_[number] = std::make_unique<Job>(shared_, number == 0 ? std::move(first_target_) : start(options_));
    state_.with([&](CampaignSummary& summary, FindingStore&) {
      summary.steps[Meter::name_of(Activity::Start).key].seconds +=
          std::chrono::duration<double>(Clock::now() - launch).count();
    });
    Job& job = *jobs_[number];
    if (number == 0) warn_of_reach(job.reach_mode());
    const std::size_t size = std::clamp<std::size_t>(corpus_.size() / options_.jobs, 1, kCasesAtOnce);
    for (std::size_t first = next_case_.fetch_add(size); first < corpus_.size() && !is_over();
         first = next_case_.fetch_add(size)) {
      generate(job, job.pack());
      corpus_replay_.replay(std::span(corpus_).subspan(first, std::min(size, corpus_.size() - first)), job);
      state_.count_costs(job.target());
    }
  }

  // Returns false if the budget of programs was already used up.
  bool generate(Job& job, std::int64_t count) {
    // Program numbers that were handed out but not judged before the campaign was killed are skipped.
    const Checkpoint& before = resumed_state_.summary.checkpoint;
    const std::int64_t last = options_.programs ? before.next_program + *options_.programs - before.generated
                                                : std::numeric_limits<std::int64_t>::max();
    const std::int64_t first = next_program_.fetch_add(count);
    if (first < last) job.fuzz(first, std::min(first + count, last), state_.causes());
    return first < last;
  }

  void fuzz(Job& job) {
    job.triage();
    for (std::int64_t size = job.batch_size(); size > 0 && !is_over(); size = job.batch_size()) {
      if (const std::int64_t stored = next_recheck_.fetch_add(size); stored < std::ssize(rechecks_)) {
        job.judge_again(std::span(rechecks_).subspan(stored, std::min(size, std::ssize(rechecks_) - stored)));
      } else if (!generate(job, size)) {
        break;
      }
      job.triage();
    }
  }

  void close() {
    std::int64_t generated = 0;
    std::int64_t compared = 0;
    std::int64_t changed = 0;
    for (const std::unique_ptr<Job>& job : jobs_) {
      generated += job ? job->generated : 0;
      compared += job ? job->compared : 0;
      changed += job ? job->changed : 0;
    }
    const std::int64_t still_waiting = corpus_replay_.still_waiting();
    const bool fails_anyway = state_.has_failed();
    state_.with([&](CampaignSummary& summary, FindingStore&) {
      if (!has_replayed_ && !fails_anyway)
        summary.shortfalls.emplace_back("it ended before the whole corpus had been replayed");
      else if (corpus_replay_.has_compared_none_of(corpus_.size()))
        summary.shortfalls.emplace_back("no case of the corpus could be compared");
      summary.checkpoint.has_unmatched_difference = triage_.has_unexamined_difference() || still_waiting > 0;
      summary.unreduced = std::max(summary.unreduced, still_waiting);
      summary.checkpoint.waiting = std::max(summary.checkpoint.waiting, still_waiting);
      summary.checkpoint.finished = !stop_;
      summary.shortfalls = shortfalls_of(summary, fails_anyway);
      // The generated programs are checked separately, so that a large corpus can't hide that few of them
      // were compared.
      if (const auto why = compared_too_few(compared, generated, "generated program");
          why && summary.shortfalls.empty() && generated >= kFewestGenerated)
        summary.shortfalls.push_back(*why);
      if (compared > 0 && changed == 0 && summary.shortfalls.empty() && !fails_anyway &&
          !options_.eager_only && options_.target.custom)
        summary.shortfalls.emplace_back(kRanUnchanged);
    });
    // The checks above add a shortfall only if there is none yet, so this has to come after them. Otherwise a
    // gate that tolerates reaching nothing would also pass a campaign that compared too little.
    if (!fails_anyway) check_aim();
    state_.save();
  }

  const CampaignHooks& hooks_;
  const Clock::time_point launch_ = Clock::now();
  std::atomic<bool> stop_ = false;
  std::atomic<Clock::time_point> abandon_at_ = Clock::time_point::max();
  const std::vector<std::filesystem::path> corpus_;
  std::unique_ptr<Target> first_target_;  // Until the first job takes it.
  const CampaignOptions asked_;
  SeedPool pool_;
  const std::vector<std::string> unusable_seeds_;
  const Folder folder_;
  const ResumedState resumed_state_;
  const CampaignOptions& options_ = resumed_state_.options;
  const Clock::time_point start_;
  const TimeLimit limit_;
  CampaignState state_{resumed_state_, hooks_, folder_, start_};
  Samples samples_{folder_};
  MismatchLog mismatches_{options_, state_, folder_, limit_};
  Steering steering_{first_target_->info().dialect};
  UnsupportedOps unsupported_ops_{first_target_->info()};
  Triage triage_{options_, state_, folder_, steering_, limit_};
  const Job::Shared shared_{options_,    limit_,  state_,    folder_,          samples_,
                            mismatches_, triage_, steering_, unsupported_ops_, pool_};
  CorpusReplay corpus_replay_{resumed_state_, shared_};
  std::vector<std::unique_ptr<Job>> jobs_;
  std::vector<Recheck> rechecks_;
  bool has_replayed_ = corpus_.empty();
  int reports_ = 0;
  std::atomic<std::size_t> next_case_ = 0;
  std::atomic<std::int64_t> next_recheck_ = 0;
  std::atomic<std::int64_t> next_program_ = resumed_state_.summary.checkpoint.next_program;
};

}  // namespace

CampaignProgress run_campaign(const CampaignOptions& options, const CampaignHooks& hooks) {
  std::vector<std::string> damage;
  for (const std::filesystem::path& folder : options.carry)
    read_campaign(folder, damage);  // Rejects a bad folder before the target starts.
  return Campaign(options, hooks).run();
}

}  // namespace conform
