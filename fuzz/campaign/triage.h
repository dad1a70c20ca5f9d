#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "fuzz/campaign/backlog.h"
#include "fuzz/campaign/budget.h"
#include "fuzz/campaign/known_cases.h"
#include "fuzz/campaign/ledger.h"

namespace conform {

// Turns divergences into findings and gaps into saved cases, within the budget. Any thread may use it, each
// with a target of its own.
class Triage {
 public:
  // `limits` has the campaign's deadline, stop flag and way of judging.
  Triage(const CampaignOptions& options, Ledger& ledger, Dialect dialect, ReduceOptions limits);

  // Takes note of a judged program. A divergence waits for `work`.
  void admit(Case program, Judgement judgement, Target& target);

  // The same for a case of the corpus, whose record may say that it is known, or no longer fits.
  void admit_from_corpus(const std::filesystem::path& path, Case program, Judgement judgement,
                         Target& target);

  // Reduces waiting leads for as long as the budget allows, after that many generated programs.
  void work(Target& target, std::int64_t programs);

  // Accounts for the leads that are still waiting.
  void finish(Target& target);

 private:
  void save_gap(const Case& program, const Judgement& judgement, Target& target);
  std::optional<Backlog::Choice> next_lead(std::int64_t programs);
  int investigate(const Backlog::Choice& choice, Target& target);
  void put_back(const Backlog::Choice& choice, const Reduction& so_far);
  void learn(const Reduction& reduction, const std::string& id);
  void conclude(const Backlog::Choice& choice, const std::string& id, bool was_new);
  std::string group_of(const Reduction& reduction) const;
  std::string finding_for(const Reduction& reduction);
  void file(const std::string& id, Reduction& reduction, Target& target);
  void file_unreduced(const std::string& id, const Lead& lead, const Symptom& symptom, bool known,
                      Target& target);
  void only_confirm(const Lead& lead, Target& target);
  void give_up(const Backlog::Choice& choice);
  void limit_to_a_turn(ReduceOptions& options) const;
  ReduceOptions limits_for(const Symptom& symptom) const;

  const CampaignOptions& options_;
  Ledger& ledger_;
  const Dialect dialect_;
  const ReduceOptions limits_;
  KnownCases known_;

  std::mutex mutex_;
  Backlog backlog_;
  Budget budget_;
  std::map<std::string, std::string>
      findings_by_group_;  // They differ where a case was traced to its origin.
};

}  // namespace conform
