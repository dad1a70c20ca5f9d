#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/target_flags.h"
#include "engine/program/case_file.h"
#include "engine/program/files.h"
#include "engine/program/limits.h"
#include "engine/program/messages.h"
#include "fuzz/generator/generator.h"

namespace conform {
namespace {

using Path = std::filesystem::path;

// Any bytes spell some program, so a case file would quietly become an unrelated one.
bool is_fuzzer_input(const Path& path) { return path.extension() != ".json"; }

// The file itself, or the inputs of a corpus folder at any depth, in order.
std::vector<Path> fuzzer_inputs(const Path& path) {
  if (std::error_code ignored; !is_directory(path, ignored)) {
    if (is_fuzzer_input(path)) return {path};
    throw CaseError(path.string() + ": this is a case file already; `conform-diff run` replays it");
  }
  std::vector<Path> files;
  try {
    for (std::filesystem::recursive_directory_iterator entry(path), end; entry != end; ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file() && is_fuzzer_input(entry->path())) {
        files.push_back(entry->path());
      }
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw CaseError(fmt::format("{}: cannot list it: {}", path.string(), error.code().message()));
  }
  if (files.empty()) throw CaseError(path.string() + ": the folder has no libFuzzer inputs");
  std::ranges::sort(files);
  return files;
}

class Importer {
 public:
  Importer(Path out, TargetOptions options)
      : out_(std::move(out)), options_(std::move(options)), generator_({.dialect = options_.dialect}) {}

  void import(const Path& file) {
    const std::string bytes = read_file(file);
    if (bytes.size() > kMaxFileBytes) {
      throw CaseError(fmt::format("{}: past the limit of {} bytes", file.string(), kMaxFileBytes));
    }
    // libFuzzer names an input by its contents, so two corpora may well hold the same one.
    const Path name = file.filename().string() + ".json";
    if (const auto earlier = sources_.find(name); earlier != sources_.end()) {
      if (read_file(earlier->second) == bytes) return;
      throw CaseError(fmt::format("{}: {} is taken by {}, which differs", file.string(),
                                  (out_ / name).string(), earlier->second.string()));
    }
    Choices choices({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
    Case program = generator_.generate(choices).program;
    if (!options_.faults.empty()) pin_target(program, options_);
    write_file(out_ / name, print_case(program));
    sources_.emplace(name, file);
  }

  std::size_t written() const { return sources_.size(); }

 private:
  Path out_;
  TargetOptions options_;
  Generator generator_;
  std::map<Path, Path> sources_;  // Of each case file written.
};

}  // namespace

Exit import_command(Flags& flags) {
  std::string out;
  TargetFlags fuzzed;
  flags.text("out", "DIR", out, "the folder to write to", Flags::Count::Required);
  declare_dialect(flags, fuzzed.dialect, "the dialect that the fuzzer ran with: torch (default) or paddle");
  flags.list("fault", "NAME", fuzzed.faults, "a planted fault that it ran with, to be kept in the cases");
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
