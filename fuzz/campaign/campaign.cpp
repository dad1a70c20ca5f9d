#include "fuzz/campaign/campaign.h"

#include <malloc.h>

#include <future>
#include <limits>
#include <thread>

#include "engine/program/case_file.h"
#include "fuzz/campaign/inheritance.h"
#include "fuzz/campaign/job.h"
#include "fuzz/campaign/known_causes.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using Clock = Ledger::Clock;

constexpr std::chrono::milliseconds kProgressInterval{200};
constexpr int kProgressReportsPerCheckpoint = 5;
constexpr int kProgressReportsPerPage = 25;

// How long a run may go on once the campaign is over, and how long confirming what is left may then take.
constexpr std::chrono::seconds kGraceOfRuns{3};
constexpr std::chrono::seconds kGraceOfLastConfirming{10};

class Campaign {
 public:
  Campaign(const CampaignOptions& options, const CampaignHooks& hooks)
      : hooks_(hooks),
        corpus_(list_corpus(options.corpus)),
        target_(start(options)),
        generating_(generator_options(options)),
        folder_(options.out),
        opening_(open_campaign(options, target_->info())),
        start_(launch_ - std::chrono::ceil<std::chrono::milliseconds>(
                             std::chrono::duration<double>(opening_.summary.seconds))),
        limits_(limits()),
        ledger_(opening_, hooks, target_->info(), folder_, start_),
        catalog_(target_->info()),
        triage_(opening_, ledger_, catalog_, target_->info().dialect, limits_),
        samples_(folder_) {}

  CampaignProgress run() {
    if (hooks_.started) hooks_.started(target_->info());
    if (hooks_.opened) hooks_.opened(opening_.summary, opening_.resumed);
    for (const std::string& warning : opening_.warnings) ledger_.warn(warning);
    for (const std::string& warning : target_->info().warnings) ledger_.warn(warning);
    if (corpus_.empty() && !options_.corpus.empty()) ledger_.warn("the corpus has no case files (*.json)");
    for (const StoredCase& sample : opening_.samples) samples_.admit(sample.program);

    std::vector<std::future<void>> jobs;
    jobs.reserve(options_.jobs);
    for (int job = 0; job < options_.jobs; ++job) {
      jobs.push_back(
          std::async(std::launch::async, [this, job] { stopping_on_error([&] { run_job(job); }); }));
    }
    stopping_on_error([&] { watch(jobs); });

    // What was found is written down even if a job failed.
    abandon_at_ = Clock::now() + kGraceOfLastConfirming;
    if (!failed_) triage_.finish(*target_);
    if (!corpus_.empty() && !compared_corpus_)
      ledger_.add_shortfall("no case of the corpus could be compared");
    ledger_.close(!stop_);
    for (std::future<void>& job : jobs) job.get();
    return ledger_.report_progress();
  }

 private:
  std::unique_ptr<Target> start(const CampaignOptions& options) const {
    TargetOptions target = options.target;
    target.abandon = [this] { return Clock::now() > abandon_at_.load(); };
    return hooks_.start ? hooks_.start(target) : start_target(target);
  }

  GeneratorOptions generator_options(const CampaignOptions& options) const {
    GeneratorOptions generating = options.generator;
    generating.dialect = target_->info().dialect;
    const Generator check(generating);  // Bad options are refused before the folder is touched.
    return generating;
  }

  ReduceOptions limits() const {
    ReduceOptions limits{.judge = {.run = {.eager_only = options_.eager_only}, .strides = options_.strides},
                         .stop = &stop_,
                         .confirm = false};
    if (options_.time)
      limits.deadline = start_ + std::chrono::ceil<std::chrono::milliseconds>(*options_.time);
    return limits;
  }

  template <class Work>
  void stopping_on_error(Work work) {
    try {
      work();
    } catch (...) {
      failed_ = true;
      stop_ = true;
      abandon_at_ = Clock::now() + kGraceOfRuns;
      throw;
    }
  }

  bool is_over() {
    if (hooks_.stop != nullptr && *hooks_.stop) stop_ = true;
    return limits_.out_of_time();
  }

  void watch(const std::vector<std::future<void>>& jobs) {
    int reports = 0;
    for (const std::future<void>& job : jobs) {
      while (job.wait_for(kProgressInterval) == std::future_status::timeout) {
        if (is_over()) abandon_at_ = std::min(abandon_at_.load(), Clock::now() + kGraceOfRuns);
        ledger_.report_progress();
        if (++reports % kProgressReportsPerCheckpoint != 0) continue;
        ledger_.write_summary(reports % kProgressReportsPerPage == 0);
        // Or one case with huge tensors would keep its memory for the rest of the night.
        malloc_trim(0);
      }
    }
  }

  void run_job(int job) {
    const std::unique_ptr<Target> own = job == 0 ? nullptr : start(options_);
    Target& target = job == 0 ? *target_ : *own;
    replay_corpus(target);
    std::call_once(inherited_, [&] { take_over(target); });

    Job work({options_, generating_, limits_, ledger_, catalog_, triage_, samples_}, target);
    // Numbers that were handed out before a kill, and not judged, are passed over.
    const Checkpoint& before = opening_.summary.checkpoint;
    const std::int64_t last = options_.programs ? before.next_program + *options_.programs - before.generated
                                                : std::numeric_limits<std::int64_t>::max();
    for (bool busy = true; busy && !is_over();) {
      const std::int64_t first = std::min(next_program_.fetch_add(work.batch_size()), last);
      const std::int64_t end = std::min(first + work.batch_size(), last);
      busy = work.judge_batch(first, end);
      triage_.work(target, end);
      busy = busy || triage_.has_rechecks();
    }
  }

  // Until the whole corpus has had its say, what was found before stays as it was.
  void take_over(Target& target) {
    if (replayed_ < corpus_.size() || triage_.is_diagnosing_known()) return;
    settle_inheritance({ledger_, catalog_, triage_, limits_}, target, opening_.rechecks_findings);
    for (const StoredCase& lead : opening_.pending)
      triage_.recheck(lead.program, {.saved = std::make_shared<SavedLead>(lead.path)});
    for (const StoredCase& lead : opening_.carried_pending)
      triage_.recheck(lead.program, {.saved = ledger_.save_lead(lead.program)});
    for (const StoredCase& sample : opening_.carried_samples) triage_.recheck(sample.program, {});
    if (!is_over()) ledger_.note_takeover();
  }

  void replay_corpus(Target& target) {
    for (std::size_t index = next_case_++; index < corpus_.size() && !is_over(); index = next_case_++) {
      try {
        Case program = read_case(corpus_[index]);
        Judgement judgement = judge(program, target, limits_.judge);
        if (judgement.execution.failure == kAbandoned) break;
        if (!opening_.resumed) ledger_.count(program, judgement);
        if (const auto lost = no_longer_compared(program, judgement, target.info());
            lost && !options_.ignore_known)
          ledger_.add_shortfall(corpus_[index].string() + ": " + *lost);
        if (judgement.compared()) compared_corpus_ = true;
        ledger_.add_parent(program);
        triage_.admit_from_corpus(corpus_[index], std::move(program), std::move(judgement), target);
      } catch (const CaseError& error) {
        ledger_.add_shortfall(error.what());
      }
      ++replayed_;
    }
    triage_.diagnose_known(target);
    // No finding can be called new until every job has had its say on what is known.
    while ((replayed_ < corpus_.size() || triage_.is_diagnosing_known()) && !is_over())
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  const CampaignHooks& hooks_;
  const Clock::time_point launch_ = Clock::now();
  std::atomic<bool> stop_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<Clock::time_point> abandon_at_ = Clock::time_point::max();
  const std::vector<fs::path> corpus_;
  const std::unique_ptr<Target> target_;  // The first job's.
  const GeneratorOptions generating_;
  const Folder folder_;
  const Opening opening_;
  const CampaignOptions& options_ = opening_.options;
  const Clock::time_point start_;
  const ReduceOptions limits_;
  Ledger ledger_;
  Catalog catalog_;
  Triage triage_;
  Samples samples_;
  std::once_flag inherited_;
  std::atomic<bool> compared_corpus_ = false;
  std::atomic<std::size_t> next_case_ = 0;
  std::atomic<std::size_t> replayed_ = 0;
  std::atomic<std::int64_t> next_program_ = opening_.summary.checkpoint.next_program;
};

}  // namespace

CampaignProgress run_campaign(const CampaignOptions& options, const CampaignHooks& hooks) {
  for (const fs::path& folder : options.carry) read_campaign(folder);  // Refused before the target starts.
  return Campaign(options, hooks).run();
}

}  // namespace conform
