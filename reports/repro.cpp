#include "reports/repro.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "engine/eager/numbers.h"
#include "engine/eager/uses.h"
#include "engine/program/printer.h"
#include "engine/targets/compile_step.h"
#include "engine/targets/python_source.h"
#include "oracle/verdict/status.h"
#include "reports/columns.h"
#include "reports/python_literal.h"
#include "reports/repro_checks.h"
#include "reports/repro_device.h"
#include "reports/repro_snippets.h"

namespace conform {
namespace {

constexpr std::string_view kBothReturn = R"(eager = run(f)
print("eager: ", eager)
static = run(compiled)
print("compiled:", static)
)";

constexpr std::string_view kBothReturnRacing = R"(eager = run(f)
print("eager: ", eager)
for attempt in range(50):  # The compiled ops may race, so the bug need not show at once.
    static = run(compiled)
    print("compiled:", static)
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
print("compiled:", repr(static))
sys.exit(isinstance(eager, Exception) != isinstance(static, Exception))
)";

constexpr std::string_view kStaticRaises = R"(print("eager: ", run(f))
try:
    print("compiled:", run(compiled))
except Exception as error:
    print("compiled:", repr(error))
    sys.exit(1 if type(error).__name__ == "{}" else 125)
)";

constexpr std::string_view kStaticMayRaise = R"(eager = run(f)
print("eager: ", eager)
try:
    static = run(compiled)
except Exception as error:
    print("compiled:", repr(error))
    text = traceback.format_exc()
{}    sys.exit(1)
print("compiled:", static)
)";

// Only a run tells whether autograd accepts a program.
constexpr std::string_view kIfEagerRaises = R"(if isinstance(rejection := outcome(f), Exception):
    print("eager: ", repr(rejection))
    static = outcome(compiled)
    print("compiled:", repr(static))
    sys.exit(not isinstance(static, Exception))
)";

constexpr std::string_view kBothEnd = R"(print("eager: ", repr({0}(f)), flush=True)
print("compiled:", repr({0}(compiled)))
)";

bool crashes_or_hangs(const Judgement& judgement) {
  return judgement.has(Kind::Crash) || judgement.has(Kind::Timeout);
}

// Whether an exception in eager mode is an expected result. Otherwise it suggests a broken installation.
bool eager_may_raise(const Case& program, Dialect dialect, const Judgement& judgement) {
  const Observation& eager = judgement.execution.eager;
  if (eager.returned() || eager.end == Observation::End::Raised) return !eager.returned();
  return evaluate(program, dialect).status == Reference::Status::Illegal;
}

std::string run_function(const Case& program, const PythonSource& source, Dialect dialect,
                         std::string_view results) {
  std::string text = "def run(fn):\n";
  for (const Input& input : program.inputs) {
    const std::string& name = source.names[input.name];
    text += fmt::format(
        "    {} = {}\n", name,
        input.is_number ? print_arg(constant_in(input.value), {}) : python_tensor(input.value, dialect, 8));
    if (input.requires_grad)
      text += fmt::format("    {}.{}\n", name,
                          dialect == Dialect::Torch ? "requires_grad_()" : "stop_gradient = False");
  }
  for (const std::string& line : source.setup) text += fmt::format("    {}\n", line);
  const auto call = [&](const std::vector<NameId>& arguments) {
    return fmt::format("{}{})\n", source.has_call ? "call(fn, " : "fn(", source.list(arguments));
  };
  for (int number = 0; number < std::ssize(program.warmup); ++number) {
    if (program.settings.catches) text += fmt::format("    with catching(fn, {}):\n    ", number);
    text += "    " + call(program.warmup[number]);
  }
  for (const std::string& line : source.between) text += fmt::format("    {}\n", line);
  text += fmt::format("    {}{}", program.returns.empty() ? "" : "result = ", call(program.args));
  const auto call_with = [&](const char* function, std::vector<std::string> arguments,
                             const std::vector<NameId>& more) {
    if (!more.empty()) arguments.push_back(source.list(more));
    text += fmt::format("    {}({})\n", function, join(arguments));
  };
  if (!program.after.empty()) call_with("after", {program.returns.empty() ? "None" : "result"}, source.held);
  if (program.backward) {
    std::vector<std::string> outputs;
    if (!program.returns.empty()) outputs.emplace_back(program.returns.size() == 1 ? "result" : "*result");
    call_with("backward", outputs, source.roots);
  }
  return text + fmt::format("    return {}\n\n\n", results);
}

std::string comparison(const ReproChecks& checks) {
  return fmt::format(kReproComparison, indented(checks.assertions, 4));
}

std::string exit_on(const std::set<std::string>& texts, int status, std::string_view comment) {
  if (texts.empty()) return "";
  std::string lines = fmt::format("    if any(part in text for part in [  # {}\n", comment);
  for (const std::string& text : texts) lines += fmt::format("        {},\n", python_string(text));
  return lines + fmt::format("    ]):\n        sys.exit({})\n", status);
}

// Some errors are deliberate for one program and a bug for another, so a script normally exits 125 on them.
// If the case is recorded as wrongly rejected, such an error is the bug, and the script exits 1.
std::string deliberate_errors(const FrameworkTarget& framework, bool is_recorded_as_rejected) {
  std::set<std::string> bugs;
  std::set<std::string> deliberate;
  std::set<std::string> ambiguous;
  for (const Rules::Refusal& rule : framework.rules.refusals()) {
    bugs.insert(rule.unless.begin(), rule.unless.end());
    (rule.needs_eager_dtype ? ambiguous : deliberate).insert(rule.errors.begin(), rule.errors.end());
  }
  return exit_on(bugs, 1, "These errors are always bugs.") +
         exit_on(deliberate, 0, "The compiler raises these on purpose.") +
         (is_recorded_as_rejected
              ? ""
              : exit_on(ambiguous, 125, "A bug only if the tensor has another dtype in eager mode."));
}

std::string alarm_line(const TargetInfo& target, const FrameworkTarget& framework) {
  const double limit = std::min(std::ceil(10 * target.timeout.count()) + framework.cold_seconds, 1e6);
  return fmt::format("signal.alarm({})\n", limit);
}

// The runs, and the exit status that follows from them.
std::string ending(const Case& program, const TargetInfo& target, const FrameworkTarget& framework,
                   const Judgement& judgement, const ReproChecks& checks, bool may_raise, bool may_race) {
  if (crashes_or_hangs(judgement)) {
    return (judgement.has(Kind::Timeout) ? alarm_line(target, framework) : "") +
           fmt::format(kBothEnd, may_raise ? "outcome" : "run");
  }
  if (may_raise) return std::string(kEitherRaises);
  if (judgement.has(Kind::Legality)) {
    const std::string& error = judgement.execution.compiled.error;
    const auto end = std::find_if(error.begin(), error.end(),
                                  [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    return fmt::format(kStaticRaises, std::string(error.begin(), end));
  }
  if (judgement.kinds.empty()) {
    const Known record = record_for(program, target).value_or(Known());
    const bool is_rejected = std::ranges::count(record.kinds, to_string(Kind::Legality)) > 0;
    return fmt::format(kStaticMayRaise, deliberate_errors(framework, is_rejected)) + comparison(checks);
  }
  if (may_race) return std::string(kBothReturnRacing) + indented(comparison(checks), 4);
  return std::string(kBothReturn) + comparison(checks);
}

std::string head(const FrameworkTarget& framework, bool on_cpu, const Judgement& judgement,
                 const std::string& imports, std::string_view body) {
  const bool forks = crashes_or_hangs(judgement) || judgement.kinds.empty();
  std::string environment;
  // CUDA doesn't survive a fork, and importing Paddle initializes it whenever a GPU is visible.
  if (forks && on_cpu && framework.dialect == Dialect::Paddle) {
    environment = "os.environ[\"CUDA_VISIBLE_DEVICES\"] = \"\"\n";
  }
  if (!on_cpu) environment = "os.environ[\"NVIDIA_TF32_OVERRIDE\"] = \"0\"\n";
  for (const auto& [name, value] : framework.environment) {
    environment += fmt::format("os.environ[\"{}\"] = {}\n", name, python_string(value));
  }
  const auto import_if = [](bool needed, std::string_view module) {
    return needed ? fmt::format("import {}\n", module) : "";
  };
  const auto uses = [&](std::string_view call) { return body.find(call) != std::string_view::npos; };
  const bool hangs = judgement.has(Kind::Timeout);
  const std::string libraries =
      import_if(uses("np."), "numpy as np") + import_if(true, to_string(framework.dialect)) + "\n";
  const std::string fork_lines(forks ? kReproForkAndWait : "");
  // The user's modules are imported after the fork, because what they start might not survive it.
  std::string user_imports;
  for (auto folder = framework.path.rbegin(); folder != framework.path.rend(); ++folder)
    user_imports += fmt::format("sys.path.insert(0, {})\n", python_string(*folder));
  user_imports += imports + (imports.empty() ? "" : "\n");
  const std::string first_lines = fmt::format(
      kReproHead,
      fmt::arg("compiler", crashes_or_hangs(judgement) && judgement.side == Side::Eager ? "eager mode"
                                                                                        : framework.compiler),
      fmt::arg("symptom", crashes_or_hangs(judgement) ? (hangs ? "hangs" : "crashes") : "differs from eager"),
      fmt::arg("modules", import_if(forks || !environment.empty(), "os") + import_if(hangs, "signal") +
                              "import sys\n" + import_if(uses("traceback.format_exc"), "traceback")),
      fmt::arg("status_on_error", 125));
  // Where it can, the fork comes last, so that a crash in an import is not taken for the bug.
  return fmt::format("{}{}\n{}{}\n", first_lines, environment,
                     on_cpu ? libraries + fork_lines : fork_lines + libraries, user_imports);
}

// The code for a long tensor depends on the number of threads, and PyTorch's default is one for each core.
std::string threads_line(const Case& program, Dialect dialect) {
  if (dialect != Dialect::Torch || (program.threads == 1 && !has_long_tensor(program, dialect))) return "";
  return fmt::format("torch.set_num_threads({})\n", program.threads);
}

std::string settings_lines(const Options& settings) {
  std::string lines;
  for (const auto& [path, value] : settings) {
    const std::size_t colon = path.find(':');
    lines += fmt::format("import {0}\n{0}.{1} = {2}\n", path.substr(0, colon), path.substr(colon + 1),
                         python_value(Json::parse(value)));
  }
  return lines;
}

}  // namespace

bool has_repro(const TargetInfo& target) { return framework_of(target) != nullptr; }

std::string repro_script(Case program, const TargetInfo& target, Judgement judgement) {
  truncate_to_judged_call(program, judgement);
  const FrameworkTarget* framework = framework_of(target);
  if (framework == nullptr) {
    throw std::invalid_argument(
        fmt::format("target '{}' is not a framework, so it has no script", target.name));
  }
  check_device(target.device);
  const Dialect dialect = framework->dialect;
  const CompileStep step = compile_step(*framework, program);
  if (step.exports) program = without_state(std::move(program));
  const PythonSource source = python_source(program, {dialect, target.device});
  const ReproChecks checks = repro_checks(program, source, *framework, judgement);
  const bool may_raise = eager_may_raise(program, dialect, judgement);
  const bool may_race = program.race || (uses_cuda_graphs(*framework, program) && program.state.empty()) ||
                        (dialect == Dialect::Paddle && (!program.setup.empty() || program.body.size() > 1));
  const bool may_reject =
      !may_raise && has_gradients(program) && judgement.execution.eager.end == Observation::End::NotRun;
  const std::string end = std::string(may_reject ? kIfEagerRaises : "") +
                          ending(program, target, *framework, judgement, checks, may_raise, may_race);
  const std::string run = run_function(program, source, dialect, checks.results);
  const std::string body =
      fmt::format("{}\n\n{}{}{}{}{}{}{}compiled = {}\n{}", source.function, source.callers + run,
                  step.helpers, checks.helpers, may_raise || may_reject ? kOutcome : "",
                  device_lines(*framework, target.device) + threads_line(program, dialect) +
                      settings_lines(source.settings),
                  step.set_options, step.set_options.empty() ? "" : "\n", step.expression, end);
  return head(*framework, target.device == "cpu", judgement, step.imports, body) + body;
}

}  // namespace conform
