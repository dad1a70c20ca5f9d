#include "reports/repro.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <stdexcept>

#include "engine/targets/python_source.h"
#include "reports/python_literal.h"
#include "reports/repro_checks.h"

namespace conform {
namespace {

// Python exits with 1 on an uncaught exception, which `git bisect run` would take for the bug.
constexpr std::string_view kHead =
    R"("""Exits 1 while {compiler} {symptom}, 0 once that is fixed, and 125 if it cannot tell."""
{modules}
sys.excepthook = lambda *error: (sys.__excepthook__(*error), sys.exit(125))
{environment}
{libraries}

)";

constexpr std::string_view kBothReturn = R"(eager = run(f)
print("eager: ", eager)
static = run(compiled)
print("static:", static)
)";

constexpr std::string_view kOutcome = R"(def outcome(fn):
    try:
        return run(fn)
    except Exception as error:
        return error


)";

constexpr std::string_view kEitherRaises = R"(eager = outcome(f)
print("eager: ", repr(eager))
static = outcome(compiled)
print("static:", repr(static))
)";

constexpr std::string_view kOnlyOneRaised = "isinstance(eager, Exception) != isinstance(static, Exception)";

constexpr std::string_view kStaticRaises = R"(print("eager: ", run(f))
try:
    print("static:", run(compiled))
except Exception as error:
    print("static:", repr(error))
    sys.exit(1 if type(error).__name__ == "{}" else 125)
)";

constexpr std::string_view kDies = R"(if os.fork() == 0:  # In a child, so that this process lives to tell.
{alarm}    print("eager: ", repr({run}(f)), flush=True)
    print("static:", repr({run}(compiled)), flush=True)
    sys.exit(0)
status = os.waitstatus_to_exitcode(os.wait()[1])
print("exit status:", status)
sys.exit(status if status in (0, 125) else 1)
)";

bool has_kind(const Judgement& judgement, Kind kind) {
  return std::find(judgement.kinds.begin(), judgement.kinds.end(), kind) != judgement.kinds.end();
}

bool dies(const Judgement& judgement) {
  return has_kind(judgement, Kind::Crash) || has_kind(judgement, Kind::Timeout);
}

// Whether an exception in eager mode is one of the results, and no sign of a broken installation.
bool eager_may_raise(const Case& program, Dialect dialect, const Judgement& judgement) {
  const Observation& eager = judgement.execution.eager;
  if (eager.returned() || eager.end == Observation::End::Raised) return !eager.returned();
  return evaluate(program, dialect).status == Reference::Status::Illegal;
}

std::string indented(std::string_view lines) {
  std::string text;
  for (std::size_t start = 0; start < lines.size();) {
    const std::size_t end = lines.find('\n', start) + 1;
    text += fmt::format("    {}", lines.substr(start, end - start));
    start = end;
  }
  return text;
}

std::string run_function(const Case& program, const PythonSource& source, Dialect dialect,
                         std::string_view results) {
  std::string text = "def run(fn):\n";
  for (const Input& input : program.inputs) {
    text += fmt::format("    {} = {}\n", source.names[input.name], python_tensor(input.value, dialect, 8));
  }
  for (const std::string& line : source.setup) text += fmt::format("    {}\n", line);
  for (const std::vector<NameId>& call : program.warmup)
    text += fmt::format("    fn({})\n", source.list(call));
  return text + fmt::format("    {}fn({})\n    return {}\n\n\n",
                            program.returns.empty() ? "" : "result = ", source.list(program.args), results);
}

std::string comparison(const ReproChecks& checks) {
  return fmt::format(
      "try:\n{}except AssertionError as difference:\n    sys.exit(f\"They differ: {{difference}}\")\n",
      indented(checks.assertions));
}

std::string death_watch(const TargetInfo& target, const FrameworkTarget& framework,
                        const Judgement& judgement, bool may_raise) {
  const double limit = std::min(std::ceil(10 * target.timeout.count()) + framework.cold_seconds, 1e6);
  return fmt::format(
      kDies, fmt::arg("run", may_raise ? "outcome" : "run"),
      fmt::arg("alarm",
               has_kind(judgement, Kind::Timeout) ? fmt::format("    signal.alarm({})\n", limit) : ""));
}

// The runs, and the exit status that follows from them.
std::string ending(const TargetInfo& target, const FrameworkTarget& framework, const Judgement& judgement,
                   const ReproChecks& checks, bool may_raise) {
  if (dies(judgement)) return death_watch(target, framework, judgement, may_raise);
  if (may_raise) return fmt::format("{}sys.exit({})\n", kEitherRaises, kOnlyOneRaised);
  if (has_kind(judgement, Kind::Legality)) {
    const std::string& error = judgement.execution.compiled.error;
    const auto end = std::find_if(error.begin(), error.end(),
                                  [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    return fmt::format(kStaticRaises, std::string(error.begin(), end));
  }
  return std::string(kBothReturn) + comparison(checks);
}

std::string head(const FrameworkTarget& framework, const Judgement& judgement, bool uses_numpy) {
  std::string environment;
  for (const auto& [name, value] : framework.environment) {
    environment += fmt::format("os.environ[\"{}\"] = \"{}\"\n", name, value);
  }
  const bool hangs = has_kind(judgement, Kind::Timeout);
  const bool in_eager = dies(judgement) && judgement.side == Side::Eager;
  return fmt::format(
      kHead, fmt::arg("compiler", in_eager ? "eager mode" : framework.compiler),
      fmt::arg("symptom", hangs             ? "hangs"
                          : dies(judgement) ? "crashes"
                                            : "differs from eager"),
      fmt::arg("modules",
               fmt::format("{}{}import sys\n", dies(judgement) || !environment.empty() ? "import os\n" : "",
                           hangs ? "import signal\n" : "")),
      fmt::arg("environment", environment),
      fmt::arg("libraries", fmt::format("{}import {}\n", uses_numpy ? "import numpy as np\n" : "",
                                        to_string(framework.dialect))));
}

std::string device_line(Dialect dialect, std::string device) {
  if (dialect == Dialect::Torch) {
    return device == "cpu" ? "" : fmt::format("torch.set_default_device(\"{}\")\n", device);
  }
  // Paddle's default is the GPU where there is one, so the CPU is named too.
  if (device.starts_with("cuda")) device.replace(0, 4, "gpu");
  return fmt::format("paddle.set_device(\"{}\")\n", device);
}

}  // namespace

bool has_repro(const TargetInfo& target) { return find_framework_target(target.name) != nullptr; }

std::string repro_script(const Case& program, const TargetInfo& target, const Judgement& judgement) {
  const FrameworkTarget* framework = find_framework_target(target.name);
  if (framework == nullptr) {
    throw std::invalid_argument(fmt::format("target '{}' is no framework, so it has no script", target.name));
  }
  check_device(target.device);
  const Dialect dialect = framework->dialect;
  const PythonSource source = python_source(program, dialect);
  const ReproChecks checks = repro_checks(program, source, *framework, judgement);
  const bool may_raise = eager_may_raise(program, dialect, judgement);
  const std::string end = ending(target, *framework, judgement, checks, may_raise);
  const std::string run = run_function(program, source, dialect, checks.results);
  const std::string body =
      fmt::format("{}\n\n{}{}{}{}{}compiled = {}\n{}", source.function, run,
                  compile_helpers(*framework, program.dynamic), checks.helpers, may_raise ? kOutcome : "",
                  device_line(dialect, target.device), compile_expression(*framework, program.dynamic), end);
  return head(*framework, judgement, body.find("np.") != std::string::npos) + body;
}

}  // namespace conform
