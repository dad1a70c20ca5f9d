#include "engine/support/files.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "engine/program/case_file.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  ~Files() override { fs::remove_all(folder_); }

  const fs::path folder_ = fs::path(testing::TempDir()) / ("conform-files-" + std::to_string(getpid()));
};

TEST_F(Files, ListsTheCasesOfAFolderInSortedOrder) {
  for (const char* name : {"b.json", "a/z.JSON", "a/summary.json", "notes.md", "._b.json", ".git/x.json",
                           "run/summary.json", "run/junit.xml", "run/findings/f/case.json"}) {
    write_file(folder_ / name, "");
  }
  EXPECT_THAT(case_paths(folder_),
              testing::ElementsAre(folder_ / "a/summary.json", folder_ / "a/z.JSON", folder_ / "b.json",
                                   folder_ / "run/findings/f/case.json"));
}

TEST_F(Files, WritingReplacesAFileAndLeavesNoTemporaryFile) {
  write_file(folder_ / "a.json", "a long first text");
  write_file(folder_ / "a.json", "second");
  EXPECT_EQ(read_file(folder_ / "a.json"), "second");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
}

TEST_F(Files, WritingFollowsASymbolicLink) {
  write_file(folder_ / "real", "old");
  fs::create_symlink("real", folder_ / "link");
  write_file(folder_ / "link", "new");
  EXPECT_EQ(read_file(folder_ / "real"), "new");
}

TEST_F(Files, AnErrorHasThePathAndTheCause) {
  using testing::EndsWith;
  using testing::ThrowsMessage;
  write_file(folder_ / "file", "");
  EXPECT_THAT([&] { read_file(folder_ / "gone"); },
              ThrowsMessage<CaseError>(EndsWith("gone: cannot read it: No such file or directory")));
  EXPECT_THAT([&] { read_file(folder_); }, ThrowsMessage<CaseError>(EndsWith("Is a directory")));
  EXPECT_THAT([&] { write_file(folder_ / "file/a", ""); },
              ThrowsMessage<CaseError>(EndsWith("file/a: cannot write it: Not a directory")));
}

TEST(Messages, ControlCharactersAndInvalidUtf8AreReplaced) {
  EXPECT_EQ(printable("a\x1b[2J\r\n\tb\xFF"), "a?[2J\n\tb\uFFFD");
  EXPECT_EQ(excerpt("ab\u00e9cd", 3), "ab...");
  EXPECT_EQ(quote("a\nb"), "'a?b'");
}

}  // namespace
}  // namespace conform
