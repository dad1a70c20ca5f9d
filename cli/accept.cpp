#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/cases.h"
#include "cli/console.h"
#include "cli/target_flags.h"
#include "cli/target_pool.h"
#include "engine/program/case_file.h"
#include "engine/program/files.h"
#include "engine/program/messages.h"
#include "fuzz/campaign/known_causes.h"
#include "reports/summary.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

// Equal for two cases that run the same, whatever is recorded about them.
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

fs::path unused_path(const fs::path& corpus, const fs::path& finding) {
  const std::string stem =
      (finding.filename() == "case.json" ? finding.parent_path().filename() : finding.stem()).string();
  fs::path path = corpus / (stem + ".json");
  for (int copy = 2; fs::exists(path); ++copy) path = corpus / fmt::format("{}-{}.json", stem, copy);
  return path;
}

// What the campaign around a finding saw on this target, so that accepting needs no framework.
Known campaign_record(const fs::path& finding, const std::string& target) {
  const fs::path folder = finding.parent_path();
  const fs::path summary = folder.parent_path().parent_path() / "summary.json";
  if (finding.filename() != "case.json" || !fs::exists(summary)) return {};
  return listed_record(summary, target, folder.filename().string());
}

class Acceptance {
 public:
  explicit Acceptance(Flags& flags) {
    flags.text("corpus", "DIR", corpus_, "the folder of known cases", Flags::Count::Required);
    flags.text("issue", "URL", issue_, "the upstream report");
    flags.toggle("wontfix", wontfix_, "record them as wontfix, not as open");
    flags.toggle("diagnose", diagnose_,
                 "run the case, and record its cause, so that campaigns need not work it out");
    flags.text("same-as", "CASE", same_as_, "add them to the cause of this known case, as other forms of it");
    target_.declare(flags);
    flags.toggle("strides", judging_.strides, "compare the outputs' strides too");
    paths_ = flags.parse_many("FINDING");
    target_.resolve();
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
  Exit accept(const std::string& path) {
    Case program = read_case(path);
    const fs::path finding = fs::absolute(path).lexically_normal();
    const TargetOptions options = target_.resolve_for(program, path);
    Known seen = campaign_record(finding, options.name);
    std::vector<std::string>& kinds = seen.kinds;
    if (kinds.empty() || diagnose_) {
      Target* target = pool_.get(options);
      if (target == nullptr) return Exit::NoTarget;
      const Judgement judgement = judge(program, *target, judging_);
      kinds = kind_names(judgement);
      if (kinds.empty()) {
        throw CaseError(fmt::format("{}: nothing to accept: no divergence on {} ({})", path, options.name,
                                    headline(judgement)));
      }
      if (diagnose_) {
        const Reduction whole{
            .program = program, .judgement = judgement, .symptom = symptoms_of(judgement)[0]};
        seen.cause = print_cause(work_out_cause(finding, whole, *target, {.limits = {.judge = judging_}}));
      }
    }

    if (!same_as_.empty()) return add_form(path, seen.cause, options.name);
    pin_target(program, options);
    const auto [entry, fresh] = index_.emplace(identity(program), unused_path(corpus_, finding));
    if (!fresh) program = read_case(entry->second);
    // A cause keeps the id that it has.
    if (const std::optional<Cause> old = recorded_cause(entry->second, program, options.name);
        old && !seen.cause.empty()) {
      Cause cause = parse_cause(seen.cause);
      cause.id = old->id;
      seen.cause = print_cause(cause);
    }
    update(program.known[options.name], seen);
    write_file(entry->second, print_case(program));
    say(fmt::format("{}: known on {}: {}\n", printable(entry->second.string()), options.name, join(kinds)));
    return Exit::Clean;
  }

  Exit add_form(const std::string& path, const std::string& text, const std::string& target) const {
    if (text.empty()) throw CaseError(fmt::format("{}: no cause is recorded for it: add --diagnose", path));
    Case known = read_case(same_as_);
    std::optional<Cause> cause = recorded_cause(same_as_, known, target);
    if (!cause)
      throw CaseError(
          fmt::format("{}: it records no cause on {}: accept it with --diagnose", same_as_, target));
    const Cause form = parse_cause(text);
    if (form.stage != cause->stage || form.passes != cause->passes)
      throw CaseError(fmt::format("{}: another stage or pass is to blame than for {}: accept it on its own",
                                  path, same_as_));
    absorb(*cause, form);
    known.known[target].cause = print_cause(*cause);
    write_file(same_as_, print_case(known));
    say(fmt::format("{}: a form of {} on {}\n", printable(path), cause->id, target));
    return Exit::Clean;
  }

  void update(Known& record, const Known& seen) const {
    if (!seen.cause.empty()) record.cause = seen.cause;
    if (record.status == Known::Status::Fixed) record.status = Known::Status::Open;
    if (wontfix_) record.status = Known::Status::WontFix;
    if (!issue_.empty()) record.issue = issue_;
    for (const std::string& kind : seen.kinds) {
      if (std::find(record.kinds.begin(), record.kinds.end(), kind) == record.kinds.end())
        record.kinds.push_back(kind);
    }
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
  TargetPool pool_;
};

}  // namespace

Exit accept_command(Flags& flags) { return Acceptance(flags).run(); }

}  // namespace conform
