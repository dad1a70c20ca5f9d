#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/target_flags.h"
#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "engine/support/limits.h"
#include "engine/support/messages.h"
#include "engine/support/out_folder.h"
#include "fuzz/generator/generator.h"
#include "oracle/findings/finding.h"

namespace conform {
namespace {

using Path = std::filesystem::path;

// Any sequence of bytes decodes to some program, so a file given by mistake would silently become an
// unrelated case.
void check_is_fuzzer_input(const Path& path, const std::string& bytes) {
  if (path.extension() == ".json")
    throw CaseError(path.string() + ": this is a case file already; `conform-diff run` replays it");
  constexpr std::array<std::string_view, 12> kModelsAndArchives = {
      ".pyc", ".pt", ".pt2", ".pth", ".onnx", ".pdmodel", ".pkl", ".zip", ".tar", ".gz", ".tgz", ".xz"};
  if (std::ranges::count(kModelsAndArchives, path.extension().string()) > 0)
    throw CaseError(path.string() + ": this is a model or an archive, and `import` takes libFuzzer's inputs");
  const std::string name = path.filename().string();
  constexpr std::size_t kDigest = 40;
  const bool named_by_fuzzer = name.size() - (name.find_last_not_of("0123456789abcdef") + 1) == kDigest;
  std::string text = bytes;
  std::erase(text, '\r');
  if (path.extension() == ".py" ||
      (!named_by_fuzzer && text.find('\n') != std::string::npos && printable(text) == text)) {
    throw CaseError(path.string() +
                    ": this is source code or text, and `import` takes libFuzzer's inputs; write the program "
                    "as a case file, and `conform-diff run` replays it");
  }
}

// The file itself, or the inputs of a corpus folder.
std::vector<Path> fuzzer_inputs(const Path& path) {
  if (std::error_code ignored; !is_directory(path, ignored)) return {path};
  std::vector<Path> files = files_under(path);
  const std::size_t cases =
      std::erase_if(files, [](const Path& file) { return file.extension() == ".json"; });
  if (files.empty()) throw CaseError(path.string() + ": the folder has no libFuzzer inputs");
  if (cases > 0) warn(fmt::format("{}: left out {}", path.string(), counted(cases, "case file")));
  return files;
}

class Importer {
 public:
  Importer(Path out, TargetOptions options)
      : out_(std::move(out)), options_(std::move(options)), generator_({.dialect = options_.dialect}) {}

  void import(const Path& file) {
    const std::string bytes = read_file(file);
    if (bytes.size() > kMaxFileBytes) {
      throw CaseError(
          fmt::format("{}: the file is larger than the limit of {} bytes", file.string(), kMaxFileBytes));
    }
    check_is_fuzzer_input(file, bytes);
    // libFuzzer names an input by its contents, so two corpora may well hold the same one.
    const Path name = file.filename().string() + ".json";
    if (const auto earlier = sources_.find(name); earlier != sources_.end()) {
      if (read_file(earlier->second) == bytes) return;
      throw CaseError(fmt::format("{}: {} was already written for {}, which differs", file.string(),
                                  (out_ / name).string(), earlier->second.string()));
    }
    Choices choices({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
    Case program = generator_.generate(choices).program;
    if (!options_.faults.empty()) program = pinned(std::move(program), info_before_start(options_));
    add_file(out_ / name, print_case(program));
    sources_.emplace(name, file);
  }

  std::size_t written() const { return sources_.size(); }

 private:
  Path out_;
  TargetOptions options_;
  Generator generator_;
  std::map<Path, Path> sources_;  // For each case file written, the input that it came from.
};

}  // namespace

Exit import_command(Flags& flags) {
  std::string out;
  TargetFlags fuzzed;
  flags.text("out", "DIR", out,
             "The folder to write to. An existing file is never replaced: one of the same name must have the "
             "same contents.",
             Flags::Count::Required);
  declare_dialect(flags, fuzzed.dialect,
                  "The dialect that the fuzzer ran with: torch (the default) or paddle.");
  flags.list("fault", "NAME", fuzzed.faults,
             "A planted fault that the fuzzer ran with. It is recorded in the cases.");
  const std::vector<std::string> paths = flags.parse_many("PATH");

  Importer importer(out, fuzzed.resolve());
  Exit status = Exit::Clean;
  const auto attempt = [&](auto step) {
    try {
      step();
    } catch (const CaseError& error) {
      warn(error.what());
      status = Exit::BadInput;
    }
  };
  for (const std::string& path : paths) {
    attempt([&] {
      for (const Path& file : fuzzer_inputs(path)) attempt([&] { importer.import(file); });
    });
  }
  say(fmt::format("wrote {} to {}\n", counted(importer.written(), "case"), printable(out)));
  return status;
}

}  // namespace conform
