#include "fuzz/campaign/campaign.h"

#include <fmt/core.h>

#include <future>
#include <limits>
#include <thread>

#include "engine/program/case_file.h"
#include "engine/program/files.h"
#include "fuzz/campaign/job.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using Clock = Ledger::Clock;

constexpr std::chrono::milliseconds kProgressInterval{200};
constexpr int kProgressReportsPerSummary = 25;

std::vector<fs::path> list_corpus(const std::vector<fs::path>& places) {
  std::vector<fs::path> paths;
  for (const fs::path& place : places) {
    if (std::error_code error; !fs::exists(place, error)) {
      throw CampaignError(fmt::format("{}: the corpus does not exist", place.string()));
    }
    try {
      for (fs::path& path : case_paths(place)) paths.push_back(std::move(path));
    } catch (const CaseError& error) {
      throw CampaignError(error.what());
    }
  }
  return paths;
}

std::unique_ptr<Target> start(const CampaignOptions& options, const CampaignHooks& hooks) {
  return hooks.start ? hooks.start(options.target) : start_target(options.target);
}

class Campaign {
 public:
  Campaign(const CampaignOptions& options, const CampaignHooks& hooks)
      : options_(options),
        hooks_(hooks),
        corpus_(list_corpus(options.corpus)),
        target_(start(options, hooks)),
        generating_(generator_options()),
        limits_(limits()),
        ledger_(options, hooks, target_->info(), start_),
        catalog_(target_->info()),
        triage_(options, ledger_, catalog_, target_->info().dialect, limits_) {}

  CampaignProgress run() {
    if (hooks_.started) hooks_.started(target_->info());
    std::vector<std::future<void>> jobs;
    jobs.reserve(options_.jobs);
    for (int job = 0; job < options_.jobs; ++job) {
      jobs.push_back(
          std::async(std::launch::async, [this, job] { stopping_on_error([&] { run_job(job); }); }));
    }
    stopping_on_error([&] { watch(jobs); });

    // What was found is written down even if a job failed.
    if (!failed_) triage_.finish(*target_);
    ledger_.write_summary();
    for (std::future<void>& job : jobs) job.get();
    return ledger_.report_progress();
  }

 private:
  GeneratorOptions generator_options() const {
    GeneratorOptions generating = options_.generator;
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
        is_over();
        ledger_.report_progress();
        if (++reports % kProgressReportsPerSummary == 0) ledger_.write_summary();
      }
    }
  }

  void run_job(int job) {
    const std::unique_ptr<Target> own = job == 0 ? nullptr : start(options_, hooks_);
    Target& target = job == 0 ? *target_ : *own;
    replay_corpus(target);

    Job work({options_, generating_, limits_, ledger_, catalog_, triage_}, target);
    const std::int64_t last = options_.programs.value_or(std::numeric_limits<std::int64_t>::max());
    for (bool busy = true; busy && !is_over();) {
      const std::int64_t first = std::min(next_program_.fetch_add(work.batch_size()), last);
      const std::int64_t end = std::min(first + work.batch_size(), last);
      busy = work.judge_batch(first, end);
      triage_.work(target, end);
      busy = busy || triage_.has_rechecks();
    }
  }

  void replay_corpus(Target& target) {
    for (std::size_t index = next_case_++; index < corpus_.size() && !is_over(); index = next_case_++) {
      try {
        Case program = read_case(corpus_[index]);
        Judgement judgement = judge(program, target, limits_.judge);
        ledger_.count(program, judgement);
        ledger_.add_parent(program);
        triage_.admit_from_corpus(corpus_[index], std::move(program), std::move(judgement), target);
      } catch (const CaseError& error) {
        ledger_.count_unreadable(error.what());
      }
      ++replayed_;
    }
    triage_.diagnose_known(target);
    // No finding can be called new until every job has had its say on what is known.
    while ((replayed_ < corpus_.size() || triage_.is_diagnosing_known()) && !is_over())
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  const CampaignOptions& options_;
  const CampaignHooks& hooks_;
  const Clock::time_point start_ = Clock::now();
  std::atomic<bool> stop_ = false;
  std::atomic<bool> failed_ = false;
  const std::vector<fs::path> corpus_;
  const std::unique_ptr<Target> target_;  // The first job's.
  const GeneratorOptions generating_;
  const ReduceOptions limits_;
  Ledger ledger_;
  Catalog catalog_;
  Triage triage_;
  std::atomic<std::size_t> next_case_ = 0;
  std::atomic<std::size_t> replayed_ = 0;
  std::atomic<std::int64_t> next_program_ = 0;
};

}  // namespace

CampaignProgress run_campaign(const CampaignOptions& options, const CampaignHooks& hooks) {
  return Campaign(options, hooks).run();
}

}  // namespace conform
