#include "engine/targets/builtin.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/compiler/runtime.h"

namespace conform {
namespace {

class Builtin final : public Target {
 public:
  Builtin(const CompilerOptions& options, Scope scope)
      : options_(options),
        compiler_(options),
        info_{.name = kBuiltin,
              .dialect = options.dialect,
              .version = fmt::format("built in, {} dialect", to_string(options.dialect)),
              .faults = options.faults,
              .scope = std::move(scope),
              .unsupported_constructs = constructs_other_than({})} {
    for (const Pass& pass : pass_table()) {
      if (std::ranges::count(options.disabled_passes, pass.name) > 0) continue;
      info_.passes.push_back({.name = std::string(pass.name)});
    }
  }

  const TargetInfo& info() const override { return info_; }

  Execution execute(const Case& program, const Reference& reference, const RunOptions& options) override {
    // The engine is this target's eager mode, so the target can't run what the engine doesn't support.
    if (reference.status == Reference::Status::Unsupported) return {.unsupported = reference.rule};
    if (!uses_only_basic_features(program))
      return {.unsupported =
                  "the built-in compiler takes only a straight line of the ops and dtypes of the table"};
    Execution execution{.eager = reference.observation};
    if (options.eager_only) return execution;
    execution.compiled = options.disabled.empty() ? run_compiled(program, compiler_)
                                                  : run_compiled(program, without(options.disabled));
    return execution;
  }

 private:
  Compiler without(const std::vector<std::string>& passes) const {
    CompilerOptions fewer = options_;
    fewer.disabled_passes.insert(fewer.disabled_passes.end(), passes.begin(), passes.end());
    return Compiler(std::move(fewer));
  }

  CompilerOptions options_;
  Compiler compiler_;
  TargetInfo info_;
};

}  // namespace

std::unique_ptr<Target> make_builtin(const CompilerOptions& options) {
  return std::make_unique<Builtin>(options, Scope());
}

std::unique_ptr<Target> start_builtin(const TargetOptions& options) {
  return std::make_unique<Builtin>(CompilerOptions{options.dialect, options.faults, options.disabled_passes},
                                   options.scope);
}

}  // namespace conform
