#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "fuzz/campaign/backlog.h"
#include "fuzz/campaign/budget.h"
#include "fuzz/campaign/ledger.h"
#include "oracle/causes/inquiry.h"

namespace conform {

// Starts the id of a case of the corpus that has come back, or got worse.
inline constexpr const char* kWorsenedPrefix = "corpus-";

// A divergence with a cause that is accounted for taken out. If it still diverges, there is a second one.
struct Recheck {
  Trial trial;
  Lead::History history;
};

// Turns divergences into causes and gaps into saved cases, within the budget. Any thread may use it, each
// with a target of its own.
class Triage {
 public:
  // `limits` has the campaign's deadline, stop flag and way of judging.
  Triage(const Opening& opening, Ledger& ledger, Catalog& catalog, Dialect dialect, ReduceOptions limits);

  // Takes note of a judged program. A divergence that no cause accounts for waits for `work`.
  void admit(Case program, Judgement judgement, Target& target, Lead::History history = {});

  // The same for a case of the corpus, whose record may say that it is known, or no longer fits.
  void admit_from_corpus(const std::filesystem::path& path, Case program, Judgement judgement,
                         Target& target);

  // Works out the causes of the known cases that came without one, once the corpus has been replayed.
  void diagnose_known(Target& target);
  bool is_diagnosing_known() const { return undiagnosed_count_ > 0; }

  // Has a stored case judged again, and admitted. One that has diverged before is compiled alone.
  void recheck(const Case& program, Lead::History history);

  // The programs that wait to be judged again and admitted.
  std::vector<Recheck> take_rechecks();
  bool has_rechecks();

  // Reduces waiting leads for as long as the budget allows, after that many generated programs.
  void work(Target& target, std::int64_t programs);

  // Accounts for the leads that are still waiting.
  void finish(Target& target);

 private:
  void file_known(Cause cause, Lead& lead, const Symptom& symptom);
  bool credit_to_known(Lead& lead, const Outline& clue);
  bool sift(Lead& lead);
  void credit(Lead& lead, const std::string& id);
  void enqueue(Lead lead);
  void save_gap(const Case& program, const Judgement& judgement, Target& target);
  std::optional<Backlog::Choice> next_lead(std::int64_t programs);
  int investigate(Backlog::Choice choice, Target& target);
  std::string file(Inquiry& inquiry, Target& target);
  void conclude(Backlog::Choice choice, const std::string& id, bool was_new, int compiles);
  void file_unreduced(const std::string& id, const Lead& lead, const Symptom& symptom, Target& target);
  void only_confirm(Lead& lead, Target& target);
  void give_up(Backlog::Choice choice, bool for_good);
  Ledger::Clock::time_point end_of_turn() const;
  InquiryOptions options_for(const Symptom& symptom) const;

  const CampaignOptions& options_;
  Ledger& ledger_;
  Catalog& catalog_;
  const Dialect dialect_;
  const ReduceOptions limits_;

  std::mutex mutex_;
  Backlog backlog_;
  Budget budget_;
  std::vector<Recheck> rechecks_;
  std::vector<std::pair<std::filesystem::path, Lead>> undiagnosed_;
  std::atomic<int> undiagnosed_count_ = 0;  // Those that a job has in hand too.
  std::map<Outline, std::string> known_outlines_;
};

}  // namespace conform
