#include "engine/targets/builtin.h"

#include <fmt/core.h>

#include "engine/compiler/runtime.h"

namespace conform {
namespace {

class Builtin final : public Target {
 public:
  explicit Builtin(const CompilerOptions& options)
      : compiler_(options),
        info_{.name = "builtin",
              .dialect = options.dialect,
              .version = fmt::format("built in, {} dialect", to_string(options.dialect)),
              .faults = options.faults} {}

  const TargetInfo& info() const override { return info_; }

  Execution run(const Case& program, const Reference& reference, const RunOptions& options) override {
    Execution execution{.eager = reference.observation};
    if (!options.eager_only) execution.compiled = run_compiled(program, compiler_);
    return execution;
  }

 private:
  Compiler compiler_;
  TargetInfo info_;
};

}  // namespace

std::unique_ptr<Target> make_builtin(const CompilerOptions& options) {
  return std::make_unique<Builtin>(options);
}

std::unique_ptr<Target> start_builtin(const TargetOptions& options) {
  return make_builtin({options.dialect, options.faults, options.disabled_passes});
}

}  // namespace conform
