#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/cases.h"
#include "cli/console.h"
#include "cli/target_flags.h"
#include "cli/target_pool.h"
#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "engine/support/messages.h"
#include "oracle/findings/corpus.h"
#include "oracle/findings/stored_campaign.h"
#include "oracle/verdict/status.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

// A key that is equal for two cases with the same program and inputs, whatever their targets, records and
// notes.
std::string identity(Case program) {
  program.dialect = dialect_of(program);
  program.target.clear();
  program.known.clear();
  program.notes.clear();
  return print_case(program);
}

// The folder's cases by identity. A file that can't be read is left alone.
std::map<std::string, fs::path> index_corpus(const fs::path& corpus) {
  std::map<std::string, fs::path> index;
  if (!fs::is_directory(corpus)) return index;
  for (const fs::path& path : case_paths(corpus)) {
    try {
      index.emplace(identity(read_case(path)), path);
    } catch (const CaseError& error) {
      warn(error.what());
    }
  }
  return index;
}

// A free file name for the finding in the corpus. `copies` remembers the last suffix used for each name, so
// that accepting many findings of one name doesn't take quadratic time.
fs::path unused_path(const fs::path& corpus, const fs::path& finding, std::map<std::string, int>& copies) {
  const std::string stem =
      (finding.filename() == "case.json" ? finding.parent_path().filename() : finding.stem()).string();
  fs::path path = corpus / (stem + ".json");
  int& copy = copies.try_emplace(stem, 1).first->second;
  while (fs::exists(path)) path = corpus / fmt::format("{}-{}.json", stem, ++copy);
  return path;
}

std::vector<std::string> united(std::vector<std::string> names, const std::vector<std::string>& more) {
  for (const std::string& name : more) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

class Acceptance {
 public:
  explicit Acceptance(Flags& flags) {
    flags.text("corpus", "DIR", corpus_, "The folder of known cases to add the findings to.",
               Flags::Count::Required);
    flags.text("issue", "URL", issue_, "The address of the bug report in the framework's issue tracker.");
    flags.toggle("wontfix", wontfix_, "Record the findings as `wontfix` instead of `open`.");
    flags.toggle("diagnose", diagnose_,
                 "Always run the case, diagnose it, and record its cause, so that campaigns can recognize "
                 "the bug without diagnosing it again. A cause that the corpus already has keeps its id.");
    flags.text("same-as", "CASE", same_as_,
               "Record the findings as duplicates of this known case. Their patterns and errors are added to "
               "its cause, and no new case is saved. They must be in the same stage and passes, and the "
               "known case must still diverge.");
    target_.declare(flags);
    flags.toggle("strides", judging_.strides, kStridesHelp);
    paths_ = flags.parse_many("FINDING");
    target_.check();
    index_ = index_corpus(corpus_);
  }

  Exit run() {
    return for_each_case_file(paths_, [&](const std::string& path) {
      try {
        return accept(path);
      } catch (const CaseError& error) {
        warn(error.what());
        return Exit::BadInput;
      }
    });
  }

 private:
  // The finding as its campaign stored it, if the file belongs to a campaign on this target. With that,
  // accepting needs no framework.
  const Finding* listed_finding(const fs::path& file, const std::string& target) {
    const fs::path root = file.parent_path().parent_path().parent_path();
    if (file.filename() != "case.json" || !fs::exists(root / "summary.json")) return nullptr;
    auto campaign = campaigns_.find(root);
    if (campaign == campaigns_.end()) {
      std::vector<std::string> damage;  // A finding whose record can't be read is replayed instead.
      CampaignSummary summary = read_campaign(root, damage);
      campaign = campaigns_.try_emplace(root).first;
      for (Finding& finding : summary.findings) campaign->second[finding.id] = std::move(finding);
    }
    const auto found = campaign->second.find(file.parent_path().filename());
    return found != campaign->second.end() && found->second.target.name == target ? &found->second : nullptr;
  }

  Exit accept(const std::string& path) {
    Case program = read_case(path);
    const fs::path finding = fs::absolute(path).lexically_normal();
    const TargetOptions options = target_.resolve_for(program, path);
    Known seen;
    TargetInfo info;
    if (const Finding* listed = listed_finding(finding, options.name)) {
      seen = {.kinds = kind_names(listed->judgement),
              .differences = difference_names(listed->program, listed->judgement),
              .cause = listed->has_cause() ? print_cause(listed->cause) : ""};
      info = listed->target;
    }
    std::vector<std::string>& kinds = seen.kinds;
    if (kinds.empty() || diagnose_) {
      Target* target = pool_.get(options);
      if (target == nullptr) return Exit::NoTarget;
      program = prepare_for_target(*target, std::move(program), path);
      const Judgement judgement = judge(program, *target, judging_);
      info = target->info();
      kinds = kind_names(judgement);
      seen.differences = difference_names(program, judgement);
      if (kinds.empty()) {
        program = pinned(std::move(program), info_before_start(options));
        if (same_as_.empty() && record_fixed_or_refused(program, judgement, info)) return Exit::Clean;
        throw CaseError(fmt::format("{}: nothing to accept: no divergence on {} ({})", path, options.name,
                                    headline(judgement)));
      }
      if (diagnose_) {
        const Reduction whole{program, judgement, differences_of(judgement)[0]};
        seen.cause = print_cause(
            cause_in_corpus(finding, diagnose(whole, *target, {.judge = judging_, .keeps_error = true})));
      }
    }

    if (!same_as_.empty()) return add_duplicate(path, seen.cause, info);
    program = pinned(std::move(program), info_before_start(options));
    const auto [entry, fresh] = index_.try_emplace(identity(program));
    if (fresh) entry->second = unused_path(corpus_, finding, copies_);
    if (!fresh) program = read_case(entry->second);
    // A cause keeps the id that it has.
    if (const std::optional<Cause> old = recorded_cause(entry->second, program, info);
        old && !seen.cause.empty()) {
      Cause cause = parse_cause(seen.cause);
      cause.id = old->id;
      seen.cause = print_cause(cause);
    }
    const std::optional<Known> before = record_for(program, info);
    Known& record = program.known[options.name];
    // If the bug has come back, start a record for this release and keep those of earlier releases.
    Known* regression = before && !before->diverges() ? record_starting_at(record, info.version) : nullptr;
    update(regression != nullptr ? *regression : record_in_force(record, info.version),
           before.value_or(Known()), seen);
    write_file(entry->second, print_case(program));
    say(fmt::format("{}: known on {}: {}\n", printable(entry->second.string()), options.name, join(kinds)));
    return Exit::Clean;
  }

  // Records that a corpus case agrees, or is refused, from this release on. Returns false if nothing was
  // recorded.
  bool record_fixed_or_refused(const Case& program, const Judgement& judgement,
                               const TargetInfo& target) const {
    const auto entry = index_.find(identity(program));
    const bool agrees = judgement.verdict == Verdict::Agree;
    if (entry == index_.end() || (!agrees && judgement.verdict != Verdict::Refused)) return false;
    Case known = read_case(entry->second);
    const Known::Status status = agrees ? Known::Status::Fixed : Known::Status::Refused;
    const std::optional<Known> before = record_for(known, target);
    if (!before || before->status == status) return false;
    Known* record = record_starting_at(known.known[target.name], target.version);
    if (record == nullptr) return false;
    record->status = status;
    write_file(entry->second, print_case(known));
    say(fmt::format("{}: {} on {} since {}\n", printable(entry->second.string()),
                    agrees ? "fixed" : "refused", target.name, record->version));
    return true;
  }

  Exit add_duplicate(const std::string& path, const std::string& text, const TargetInfo& target) const {
    if (text.empty()) throw CaseError(fmt::format("{}: no cause is recorded for it: add --diagnose", path));
    Case known = read_case(same_as_);
    std::optional<Cause> cause = recorded_cause(same_as_, known, target);
    if (!cause)
      throw CaseError(
          fmt::format("{}: it records no cause on {}: accept it with --diagnose", same_as_, target.name));
    if (!record_for(known, target).value_or(Known()).diverges())
      throw CaseError(
          fmt::format("{}: it no longer diverges on {}, so its cause is not known: accept {} on its own",
                      same_as_, target.name, path));
    const Cause duplicate = parse_cause(text);
    if (duplicate.stage != cause->stage || duplicate.passes != cause->passes)
      throw CaseError(fmt::format(
          "{}: its bug is in another stage or pass than that of {}: accept it on its own", path, same_as_));
    absorb(*cause, duplicate);
    record_in_force(known.known[target.name], target.version).cause = print_cause(*cause);
    write_file(same_as_, print_case(known));
    say(fmt::format("{}: recorded as a duplicate of {} on {}\n", printable(path), cause->id, target.name));
    return Exit::Clean;
  }

  void update(Known& record, const Known& before, const Known& seen) const {
    if (!seen.cause.empty()) record.cause = seen.cause;
    if (!record.diverges()) record.status = Known::Status::Open;
    if (wontfix_) record.status = Known::Status::WontFix;
    if (!issue_.empty()) record.issue = issue_;
    record.kinds = united(before.kinds, seen.kinds);
    record.differences = united(before.differences, seen.differences);
  }

  std::string corpus_;
  std::string issue_;
  std::string same_as_;
  bool wontfix_ = false;
  bool diagnose_ = false;
  TargetFlags target_;
  JudgeOptions judging_;
  std::vector<std::string> paths_;

  std::map<std::string, fs::path> index_;
  std::map<std::string, int> copies_;
  std::map<fs::path, std::map<std::string, Finding>> campaigns_;
  TargetPool pool_;
};

}  // namespace

Exit accept_command(Flags& flags) { return Acceptance(flags).run(); }

}  // namespace conform
