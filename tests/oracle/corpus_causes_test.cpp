// Measures `same_cause` on the real causes that the corpus records.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "engine/support/json.h"
#include "engine/support/messages.h"
#include "oracle/causes/cause.h"

namespace conform {
namespace {

struct CorpusRecord {
  std::string name;  // The name of its case.
  std::string target;
  std::string id;
  std::string bug;  // The case that its notes say has the same fix, or else its own. This is model-labelled.
  Cause cause;      // Its id is empty, so `same_cause` can learn nothing from it.
};

std::vector<CorpusRecord> read_corpus_records() {
  std::vector<CorpusRecord> records;
  for (const std::filesystem::path& path : case_paths(CONFORM_SOURCE_DIR "/corpus")) {
    const Case program = read_case(path);
    const std::string name = path.stem().string();
    const std::string bug = Json::parse(program.notes).value("same_as", name);
    for (const auto& [target, record] : program.known) {
      if (record.cause.empty()) continue;
      Cause cause = parse_cause(record.cause);
      std::string id = std::exchange(cause.id, {});
      records.push_back({name, target, std::move(id), bug, std::move(cause)});
    }
  }
  return records;
}

const std::vector<CorpusRecord>& corpus_records() {
  static const std::vector<CorpusRecord> kRecords = read_corpus_records();
  return kRecords;
}

struct MatchTally {
  std::vector<std::string> matched;
  std::vector<std::string> missed;

  void add(const Cause& a, const Cause& b, const std::string& label) {
    const bool same = same_cause(a, b);
    EXPECT_EQ(same_cause(b, a), same) << label;
    (same ? matched : missed).push_back(label);
  }
};

template <class Predicate>
MatchTally tally_pairs(const Predicate& is_chosen) {
  MatchTally tally;
  const std::vector<CorpusRecord>& records = corpus_records();
  for (auto a = records.begin(); a != records.end(); ++a) {
    for (auto b = a + 1; b != records.end(); ++b) {
      if (is_chosen(*a, *b)) tally.add(a->cause, b->cause, a->target + ": " + a->name + ", " + b->name);
    }
  }
  fmt::print("{} of {} pairs match\n", tally.matched.size(), tally.matched.size() + tally.missed.size());
  return tally;
}

TEST(CorpusCauses, DifferentCausesAreToldApart) {
  const MatchTally tally = tally_pairs([](const CorpusRecord& a, const CorpusRecord& b) {
    return a.target == b.target && a.id != b.id && a.bug != b.bug;
  });
  EXPECT_GT(tally.missed.size(), 2000);
  EXPECT_THAT(
      tally.matched,
      testing::UnorderedElementsAre(
          // This match is wrong. The bugs have different fixes, but an indexed write is essential to both.
          "paddle: transpose-misses-setitem, write-at-traced-minus-one-dropped",
          "paddle-inference: transpose-misses-setitem, write-at-traced-minus-one-dropped",
          // These give one error from one place, because two results became one variable, but for different
          // reasons.
          "paddle-inference: assign-to-temporary-returned, predictor-loses-equal-result"));
}

TEST(CorpusCauses, EachCauseMatchesItselfUnderAnotherId) {
  for (const CorpusRecord& record : corpus_records()) {
    Cause renamed = record.cause;
    renamed.id = "renamed";
    EXPECT_TRUE(same_cause(record.cause, renamed)) << record.name << " on " << record.target;
  }
}

// Each bound below is the measured number of matches, so that losing a single one fails its test.

TEST(CorpusCauses, CasesThatShareACauseIdMatch) {
  const MatchTally tally = tally_pairs(
      [](const CorpusRecord& a, const CorpusRecord& b) { return a.target == b.target && a.id == b.id; });
  EXPECT_GE(tally.matched.size(), 21);
  EXPECT_THAT(tally.missed, testing::IsEmpty());
}

// One mistake in a compiler often has cases with different ops, symptoms or passes, so few of these match.
TEST(CorpusCauses, SomeCasesWithTheSameFixMatch) {
  const MatchTally tally = tally_pairs(
      [](const CorpusRecord& a, const CorpusRecord& b) { return a.target == b.target && a.bug == b.bug; });
  EXPECT_GE(tally.matched.size(), 16) << join(tally.missed, "\n");
}

// Records with equal patterns are left out, because they would match trivially.
TEST(CorpusCauses, OneCaseMatchesAcrossTargetsThatHaveItsStage) {
  const MatchTally tally = tally_pairs([](const CorpusRecord& a, const CorpusRecord& b) {
    return a.name == b.name && a.cause.stage == b.cause.stage && a.cause.patterns != b.cause.patterns;
  });
  EXPECT_GE(tally.matched.size(), 35) << join(tally.missed, "\n");
}

// Each form of a cause is treated as a new finding, and compared with the forms that were recorded before it.
// The corpus doesn't say which form a signature or a simulated bug came from, so the finding has neither.
// The sample is a hard one, because `accept --same-as` records exactly the forms that were not recognized.
TEST(CorpusCauses, LaterFormsOfACauseMatchTheEarlierOnes) {
  MatchTally tally;
  for (const CorpusRecord& record : corpus_records()) {
    const Cause& whole = record.cause;
    Cause earlier{.stage = whole.stage, .passes = whole.passes, .covers = whole.covers};
    for (const Pattern& form : whole.patterns) {
      if (!earlier.patterns.empty()) {
        tally.add(earlier, {.stage = whole.stage, .passes = whole.passes, .patterns = {form}},
                  record.name + " on " + record.target + ", form " + std::to_string(earlier.patterns.size()));
      }
      earlier.patterns.push_back(form);
    }
  }
  EXPECT_GE(tally.matched.size(), 112) << join(tally.missed, "\n");
}

}  // namespace
}  // namespace conform
