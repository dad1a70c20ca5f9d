#include "cli/check/known_bugs.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/target_pool.h"
#include "engine/program/case_file.h"
#include "oracle/causes/attribution.h"
#include "oracle/findings/corpus.h"
#include "oracle/findings/finding.h"
#include "oracle/verdict/status.h"

namespace conform {
namespace {

// The id of the known cause that the case repeats, or an empty string. `blame` has its stage and passes.
std::string repeated_cause_id(Divergence divergence, Cause blame, std::vector<Cause> known, Target& target,
                              const CheckOptions& options) {
  std::erase_if(known, [&](const Cause& cause) { return cause.stage != blame.stage; });
  const Analysis analysis(divergence.program, target.info().dialect, true);
  blame.patterns = {normalized(pattern_of(analysis, divergence.judgement, divergence.open[0]))};
  PackOptions packing;
  packing.size = target.info().pack;
  packing.stop = [&] { return options.stop->load(); };
  attribute(std::array{&divergence}, known, target, packing);
  if (divergence.open.empty() && !divergence.matched_causes.empty())
    return *divergence.matched_causes.begin();
  const auto same = std::ranges::find_if(known, [&](const Cause& cause) { return same_cause(cause, blame); });
  return same == known.end() ? "" : same->id;
}

}  // namespace

KnownBug bug_of_record(const std::string& id, const Case& program, const TargetInfo& target) {
  KnownBug bug{.id = id,
               .issue = record_for(program, target).value_or(Known()).issue,
               .description = description_of(program)};
  Known record = program.known.contains(target.name) ? program.known.at(target.name) : Known();
  for (Known& later : record.since) {
    // Only a fix in a later release than the one being checked is worth mentioning.
    Known alone{.since = {later}};
    if (later.status == Known::Status::Fixed && &record_in_force(alone, target.version) == &alone)
      bug.fixed_in = later.version;
  }
  return bug;
}

KnownBugs read_known_bugs(const CheckOptions& options, const TargetInfo& target) {
  KnownBugs bugs;
  for (const std::filesystem::path& path : list_corpus({options.corpus.begin(), options.corpus.end()})) {
    const Case program = read_case(path);
    const std::optional<Known> record = record_for(program, target);
    const std::optional<Cause> cause = recorded_cause(path, program, target);
    if (!cause || !record->diverges()) continue;
    bugs.causes.push_back(*cause);
    bugs.by_id.emplace(cause->id, bug_of_record(cause->id, program, target));
  }
  return bugs;
}

void match_signature(CheckReport& report, const CheckOptions& options) {
  if (report.blame.signatures.empty()) return;
  const KnownBugs bugs = read_known_bugs(options, report.target);
  const Cause* cause = cause_at(report.blame.signatures[0], bugs.causes);
  // Every backend has the same stage in a signature, so a user's own could otherwise match a bug of Inductor.
  // A known bug has no stage if its target doesn't divide an export into stages.
  if (cause != nullptr && (cause->stage == report.blame.stage || (report.is_export && cause->stage.empty())))
    report.known = bugs.by_id.at(cause->id);
}

void match_case(CheckReport& report, const std::string& text, const FrameworkTarget& framework,
                const CheckOptions& options) {
  TargetFlags flags = options.target;
  flags.name = framework.name;
  flags.timeout.reset();
  try {
    Case program = parse_case(text, "the reduced script");
    TargetOptions target_options = flags.resolve(program);
    target_options.abandon = [&] { return options.stop->load(); };
    const std::unique_ptr<Target> target = start_target(target_options);
    program = prepare_for_target(*target, std::move(program), "the reduced script");
    const Judgement judgement = judge(program, *target);
    if (judgement.verdict != Verdict::Diverge) return;
    const Difference difference = differences_of(judgement)[0];
    const bool one_run_failed = difference.kind == Kind::Crash || difference.kind == Kind::Timeout ||
                                difference.kind == Kind::Legality;
    if ((one_run_failed ? to_string(difference.side) : "") != report.side) return;
    report.case_text = pinned_text(program, target->info());
    if (report.known) return;
    const KnownBugs bugs = read_known_bugs(options, target->info());
    Cause blame = report.blame;
    if (report.is_export && framework.stages.empty()) blame.stage = framework.own.name;
    const std::string id =
        repeated_cause_id({program, judgement, {difference}}, blame, bugs.causes, *target, options);
    if (!id.empty()) report.known = bugs.by_id.at(id);
  } catch (const CaseError&) {  // The script uses something that a case can't express.
    if (!report.case_text.empty()) throw;
  } catch (const TargetError& error) {
    if (!report.known) {
      report.notes.push_back(
          fmt::format("the bug could not be compared with the known bugs: {}", error.what()));
    }
  }
}

}  // namespace conform
