#include "fuzz/campaign/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "fuzz/campaign/samples.h"
#include "fuzz/campaign/shortfalls.h"
#include "oracle/findings/corpus.h"
#include "oracle/findings/store.h"
#include "oracle/findings/stored_campaign.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

bool share_a_source(const CampaignSummary& a, const CampaignSummary& b) {
  return std::ranges::any_of(a.sources, [&](const SourceSummary& source) {
    return std::ranges::count(b.sources, source.id, &SourceSummary::id) > 0;
  });
}

// Whether the fixed case is a campaign's earlier finding, rather than a corpus case.
bool is_retired(const FixedSummary& fixed) {
  return fixed.path.ends_with("retired/" + fixed.id + "/case.json");
}

bool retires(const CampaignSummary& summary, const Finding& finding) {
  const auto ids = summary.retired.find(finding.target.name);
  return ids != summary.retired.end() && ids->second.contains(finding.cause.id);
}

class Merge {
 public:
  explicit Merge(const MergeOptions& options) : options_(options) {}

  CampaignSummary run() && {
    for (const fs::path& root : options_.campaigns) read(root, false);
    for (const fs::path& root : options_.carry) read(root, true);
    const std::vector<fs::path> corpus = list_corpus(options_.corpus);
    const Folder folder(options_.out);
    out_is_an_input_ = std::ranges::any_of(
        parts_, [&](const Part& part) { return !part.carried && fs::equivalent(part.root, options_.out); });
    std::erase_if(parts_, [&](const Part& part) { return fs::equivalent(part.root, options_.out); });
    if (fs::exists(options_.out / "summary.json")) read(options_.out, false).is_out = true;

    FindingStore findings = join_parts();
    for (const fs::path& path : corpus) {
      try {
        Case program = read_case(path);
        for (const FixedSummary& fixed : total_.fixed) {
          if (!is_retired(fixed) && id_of_file(fixed.path) == id_of_file(path))
            program.known.erase(fixed.target);
        }
        findings.recognize(path, program);
      } catch (const CaseError& error) {
        shortfalls_.emplace_back(error.what());
      }
    }
    std::vector<Finding>& joined = total_.findings = findings.all();
    std::ranges::stable_sort(joined, {}, &Finding::first_seen_seconds);
    folder.write(joined, findings.take_changed());
    copy_leftovers(folder);
    prune_samples(folder);
    note_shortfalls();
    write_summary(folder);
    return std::move(total_);
  }

 private:
  struct Part {
    fs::path root;
    CampaignSummary summary;
    bool carried = false;  // It comes from --carry.
    bool is_out = false;   // It is what the output folder already held.
    bool counts = false;   // Its counts were added to the total. False if they would be counted twice.
  };

  Part& read(const fs::path& root, bool carried) {
    return parts_.emplace_back(Part{root, read_campaign(root, shortfalls_), carried});
  }

  // Where two parts cover the same campaign, the first is counted. So an earlier merge goes before its own
  // campaigns, unless all of those are given too, in which case they are the more recent.
  void order_parts() {
    std::set<std::string> single_campaigns;
    for (const Part& part : parts_) {
      const std::vector<SourceSummary>& sources = part.summary.sources;
      if (!part.carried && !part.is_out && sources.size() == 1) single_campaigns.insert(sources[0].id);
    }
    std::ranges::stable_sort(parts_, {}, [&](const Part& part) {
      const std::vector<SourceSummary>& sources = part.summary.sources;
      const bool outdated =
          (part.is_out || sources.size() > 1) && std::ranges::all_of(sources, [&](const auto& source) {
            return single_campaigns.contains(source.id);
          });
      return std::tuple(part.carried, outdated, !part.is_out, -std::ssize(sources));
    });
  }

  // Whether the finding of an earlier merge has since been retired by one of the campaigns.
  bool is_outdated(const Part& earlier, const Finding& finding) const {
    return (earlier.carried || earlier.is_out) && std::ranges::any_of(parts_, [&](const Part& later) {
             return !later.carried && !later.is_out && retires(later.summary, finding) &&
                    !share_a_source(later.summary, earlier.summary);
           });
  }

  FindingStore join_parts() {
    order_parts();
    FindingStore findings;
    for (Part& part : parts_) {
      const CampaignSummary& summary = part.summary;
      const bool counts = part.counts = !part.carried && !share_a_source(summary, total_);
      if (counts) add_campaign(total_, summary);
      std::vector<Finding> own = summary.findings;
      std::erase_if(own, [&](const Finding& finding) {
        return (part.carried && finding.known) || is_outdated(part, finding);
      });
      findings.add(std::move(own), counts);
    }
    total_.date = date_of_now();
    name_sources(total_);
    total_.command = options_.command;
    std::ranges::stable_sort(total_.mismatches, std::greater<>(), &MismatchSummary::hits);
    return findings;
  }

  // The shortfalls of a finished campaign in `out` were reported when it finished, so they are not repeated
  // unless `out` is also named as an input.
  void note_shortfalls() {
    total_.shortfalls.insert(total_.shortfalls.begin(), shortfalls_.begin(), shortfalls_.end());
    const bool fails_anyway = total_.has_failed();
    for (const Part& part : parts_) {
      if (!part.counts || (part.is_out && !out_is_an_input_ && part.summary.checkpoint.finished)) continue;
      for (const std::string& why : shortfalls_of(part.summary, fails_anyway))
        total_.shortfalls.push_back(part.root.string() + ": " + why);
    }
  }

  // The summary is written last, so a folder that has its reports is complete.
  void write_summary(const Folder& folder) {
    std::erase_if(total_.fixed, [&](const FixedSummary& fixed) {
      return std::ranges::any_of(total_.findings, [&](const Finding& finding) {
        return !finding.known && finding.target.name == fixed.target && finding.id == fixed.id &&
               is_retired(fixed);
      });
    });
    for (FixedSummary& fixed : total_.fixed) {
      if (is_retired(fixed)) fixed.path = (options_.out / "retired" / fixed.id / "case.json").string();
    }
    folder.write(total_);
    for (const Part& part : parts_) {
      if (!part.is_out) continue;
      for (const Finding& listed : part.summary.findings) {
        if (std::ranges::count(total_.findings, listed.id, &Finding::id) == 0) folder.retire(listed.id);
      }
    }
  }

  // Copies the cases of reference mismatches, errors, retired findings and unreduced divergences. If two
  // files have the same name, the first is kept.
  void copy_leftovers(const Folder& folder) {
    for (const Part& part : parts_) {
      for (const char* name : {"gaps", "errors", "retired", "unreduced", "pending"}) {
        if (part.carried || part.is_out) continue;
        for (const StoredCase& stored : read_stored_cases(part.root / name, shortfalls_)) {
          const fs::path file = stored.path.lexically_relative(part.root);
          const fs::path report = fs::path(file).replace_filename("report.md");
          if (fs::exists(options_.out / file)) continue;
          if (fs::exists(part.root / report)) folder.write(report, read_file(part.root / report));
          folder.write(file, print_case(stored.program));
        }
      }
    }
  }

  // Keeps the shortest sample programs that together cover everything that the campaigns' samples cover.
  void prune_samples(const Folder& folder) {
    std::vector<StoredCase> cases;
    for (const Part& part : parts_) {
      if (part.carried) continue;
      for (StoredCase& stored : read_stored_cases(part.root / "corpus", shortfalls_)) {
        if (is_sample(stored.path)) cases.push_back(std::move(stored));
      }
    }
    std::ranges::sort(cases, {}, [](const StoredCase& stored) {
      return std::pair(statement_count(stored.program), stored.path.filename());
    });
    Samples samples(folder);
    std::set<fs::path> kept;
    for (const StoredCase& stored : cases) {
      if (!samples.admit(stored.program)) continue;
      kept.insert(stored.path.filename());
      folder.write("corpus" / stored.path.filename(), print_case(stored.program));
    }
    for (const StoredCase& stored : cases) {
      if (!kept.contains(stored.path.filename()))
        fs::remove(options_.out / "corpus" / stored.path.filename());
    }
  }

  const MergeOptions& options_;
  std::vector<Part> parts_;
  bool out_is_an_input_ = false;
  CampaignSummary total_;
  std::vector<std::string> shortfalls_ = options_.shortfalls;
};

}  // namespace

CampaignSummary merge_campaigns(const MergeOptions& options) { return Merge(options).run(); }

}  // namespace conform
