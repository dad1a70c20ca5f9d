#include "engine/targets/python_target.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "engine/support/error.h"
#include "engine/targets/fork_server.h"
#include "engine/targets/protocol.h"
#include "engine/targets/target_file.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

// Both frameworks retain memory after every compile, so a worker is replaced once its wear reaches this
// limit.
constexpr int kWornOut = 4000;
constexpr int kWearOfCompile = 20;
constexpr int kWearWithoutFrontEnd = 5;
constexpr int kWearOfEagerRun = 1;
constexpr int kStatementsPerWear = 4;

int wear_of(const Case& program, const RunOptions& options) {
  if (options.eager_only) return kWearOfEagerRun;
  return std::max(options.bypass_front_end ? kWearWithoutFrontEnd : kWearOfCompile,
                  static_cast<int>(program.body.size()) / kStatementsPerWear);
}

// If PyTorch raises while it traces a transform, it can stay inside that transform for good.
bool may_leave_transform_open(const Case& program, const Execution& execution) {
  const Constructs constructs = constructs_of(program);
  return constructs.contains(Construct::Transforms) &&
         (execution.compiled.end == Observation::End::Raised || constructs.contains(Construct::Exceptions) ||
          !program.fullgraph);
}

// Only a stuck worker takes this long to acknowledge a program.
constexpr std::chrono::seconds kAcknowledgeLimit{30};
// For an accelerator, a new worker first loads the framework and opens the device.
constexpr std::chrono::seconds kLoadingLimit{600};

constexpr std::chrono::milliseconds kWatchInterval{200};

// malloc poisons the memory that Paddle allocates, but skips small blocks that come from its thread cache.
// Since glibc 2.38, aligned blocks come from that cache too, so it is turned off.
constexpr const char* kNoMallocCache = "GLIBC_TUNABLES=glibc.malloc.tcache_count=0";

Rules rules_of(const FrameworkTarget& target, const std::vector<std::string>& files) {
  Rules rules = target.rules;
  Words others;
  for (const FrameworkTarget& other : framework_targets()) others.insert(other.name);
  for (const std::string& path : files) rules.add_file(path, target.lineage, others);
  return rules;
}

class PythonTarget final : public Target {
 public:
  PythonTarget(const FrameworkTarget& target, const TargetOptions& options)
      : target_(target), options_(options) {
    info_.rules = rules_of(target, options.rule_files);
    info_.name = target.name;
    info_.dialect = target.dialect;
    info_.device = options.device;
    for (const Stage& stage : target.stages) info_.stages.push_back(stage.name);
    info_.stage = target.own.name;
    info_.custom = options.custom;
    info_.scope = target.scope;
    info_.scope.narrow_to(options.scope);
    info_.constructs = target.constructs.value_or(Constructs());
    if (target.constructs) info_.unsupported_constructs = constructs_other_than(*target.constructs);
    // The engine asks the framework on a CPU, where autocast affects other ops.
    if (options.device != "cpu") {
      info_.constructs.erase(Construct::Autocast);
      info_.unsupported_constructs.insert(Construct::Autocast);
    }
    info_.pack = target.pack;
    info_.locates = true;
    info_.timeout = options.timeout;
    info_.framework =
        std::make_shared<Framework>([this](const std::string& question) { return answer(question); });
    start_server();
    if (options.baseline) start_baseline(*options.baseline);
  }

  PythonTarget(const PythonTarget&) = delete;
  PythonTarget& operator=(const PythonTarget&) = delete;
  ~PythonTarget() override { info_.framework->close(); }

  const TargetInfo& info() const override { return info_; }
  Target* baseline() override { return baseline_.get(); }
  Words take_fired_patterns() override { return std::exchange(fired_patterns_, {}); }

  Execution execute(const Case& program, const Reference& /*reference*/, const RunOptions& options) override {
    check_passes(options.disabled);
    if (options_.abandon && options_.abandon()) return {.failure = kAbandoned};
    if (std::optional<std::string> why = info_.framework->refusal(program))
      return {.failure = std::move(*why)};
    std::string request;
    try {
      check_options(program, target_);
      check_options_supported(program);
      check_constructs(program);
      request = encode_request(program, target_, info_.device, options);
    } catch (const CaseError& error) {
      return {.failure = error.what()};
    } catch (const Unsupported& error) {
      return {.unsupported = error.what()};
    }
    std::optional<Worker> single_use;
    std::optional<Worker>& worker = options.fresh                  ? single_use
                                    : is_beyond_own_stage(options) ? later_stage_worker_
                                                                   : worker_;
    send_request(request, worker);
    Execution execution = collect(program, worker, options);
    if (execution.failed_statement >= std::ssize(program.body)) execution.failed_statement = -1;  // `return`.
    if (worker) {
      worker->wear += wear_of(program, options);
      if (options.fresh || leaves_options_set(program, options) ||
          may_leave_transform_open(program, execution) || worker->wear >= kWornOut ||
          !execution.failure.empty() || is_too_large(*worker))
        retire(worker);
    }
    return execution;
  }

  std::optional<int> run_script(const std::string& script) override {
    std::optional<Worker> worker;
    send_request(encode_script(script), worker);
    const Observation ending = await_side(worker, {}).observation;  // A worker that exits counts as crashed.
    if (worker) retire(worker);
    constexpr std::string_view kExited = "exited with status ";
    if (!ending.error.starts_with(kExited)) return std::nullopt;
    return std::stoi(ending.error.substr(kExited.size()));
  }

 private:
  // Questions go to a separate worker, because a call with trial arguments may crash it or corrupt its
  // memory.
  std::string answer(const std::string& question) {
    send_request(question, question_worker_);
    const std::optional<std::string> line =
        question_worker_ ? question_worker_->channel.receive(after(options_.timeout)) : std::nullopt;
    if (!line || !question_worker_ || ++question_worker_->wear >= kWornOut || is_too_large(*question_worker_))
      retire(question_worker_);
    return line.value_or(R"({"error": "eager mode crashes or hangs"})");
  }

  void start_baseline(TargetOptions options) {
    options.abandon = options_.abandon;
    try {
      baseline_ = start_target(options);
    } catch (const TargetError& error) {
      throw TargetError(fmt::format("--baseline: {}", error.what()));
    }
    info_.baseline = fmt::format("{} ({})", options.name, baseline_->info().version);
  }

  bool leaves_options_set(const Case& program, const RunOptions& options) const {
    return !target_.set_options.empty() &&
           (!program.options.empty() ||
            (target_.runs_users_code() && !(options.disabled.empty() && options.stage.empty())));
  }

  void check_options_supported(const Case& program) const {
    for (const auto& [key, value] : program.options) {
      if (!target_.options.contains(key) && !info_.vary.contains(key))
        throw Unsupported(fmt::format("{} doesn't take the option {}", info_.version, key));
    }
  }

  void check_constructs(const Case& program) const {
    if (program.settings.random == Randomness::Pinned && !can_pin_draws(info_))
      throw Unsupported("only PyTorch on a CPU can be made to draw as eager mode does");
    // Free draws are compared over many runs, each with new state tensors. Paddle would keep using the first
    // run's.
    if (program.settings.random == Randomness::Free && !program.state.empty() &&
        info_.dialect == Dialect::Paddle)
      throw Unsupported("on Paddle, free draws can't be compared in a case that has state");
    for (const Construct construct : constructs_of(program)) {
      if (info_.unsupported_constructs.contains(construct))
        throw Unsupported(
            fmt::format("the case has {}, which the target doesn't compile", to_string(construct)));
    }
  }

  bool is_beyond_own_stage(const RunOptions& options) const {
    const std::vector<std::string>& stages = info_.stages;
    return !options.stage.empty() &&
           std::ranges::find(stages, options.stage) > std::ranges::find(stages, info_.stage);
  }

  // This measures resident memory. An rlimit would also count the stacks of the threads that Paddle leaks.
  bool is_too_large(const Worker& worker) const {
    std::int64_t mapped = 0;
    std::int64_t resident = 0;
    std::ifstream("/proc/" + worker.id + "/statm") >> mapped >> resident;
    return resident * sysconf(_SC_PAGESIZE) > options_.memory_mib << 20;
  }

  void start_server() {
    worker_.reset();
    later_stage_worker_.reset();
    question_worker_.reset();
    server_.reset();
    Greeting greeting{.installed = false};
    try {
      server_ = std::make_unique<ForkServer>(options_.python,
                                             target_.dialect == Dialect::Paddle ? kNoMallocCache : "");
      greeting = decode_greeting(server_->greet(encode_settings(target_, options_)));
    } catch (const TargetError& error) {
      greeting.error = error.what();
    }
    if (!greeting.error.empty()) {
      server_.reset();
      throw TargetError(fmt::format("target {} does not start: {}\n{}", info_.name, greeting.error,
                                    greeting.installed ? check_advice() : install_advice()));
    }
    info_.version = greeting.version;
    info_.commit = greeting.commit;
    info_.environment = greeting.environment;
    info_.passes = std::move(greeting.passes);
    info_.vector_isa = greeting.vector_isa;
    info_.warnings = std::move(greeting.warnings);
    info_.registered_patterns = greeting.registered_patterns;
    info_.enabled_patterns = std::move(greeting.enabled_patterns);
    info_.skips_front_end = std::ranges::count(greeting.fast_paths, "no-dynamo") > 0;
    info_.vary = target_.vary;
    for (const std::string& key : greeting.unsupported_options) info_.vary.erase(key);
  }

  void check_passes(const std::vector<std::string>& names) const {
    for (const std::string& name : names) {
      if (std::ranges::count(info_.passes, name, &TargetPass::name) > 0) continue;
      throw std::invalid_argument(fmt::format("target {} has no pass '{}' to switch off", info_.name, name));
    }
  }

  std::string install_advice() const {
    std::vector<std::string> packages = target_.packages;
    packages.insert(packages.begin(),
                    target_.dialect == Dialect::Paddle ? "paddlepaddle==3.3.1 setuptools" : "torch numpy");
    const std::string advice =
        fmt::format("Pass --python an interpreter that has the framework (python3 -m pip install {}).",
                    join(packages, " "));
    if (!target_.setup.empty())
      return fmt::format("{}\nIn a checkout, this makes one: scripts/setup.sh {}", advice, target_.setup);
    return fmt::format("{0}\nIn a checkout, this makes .envs/{1}/bin/python: scripts/setup.sh {1}", advice,
                       to_string(target_.dialect));
  }

  std::string check_advice() const {
    if (!target_.flags.empty()) {
      return fmt::format(
          "Check {}. Modules are looked for beside a target file, in the working folder for --backend, and "
          "on PYTHONPATH.",
          printable(target_.flags));
    }
    return fmt::format(
        "Check --device, the environment variables that switch the compiler off and, for Inductor, g++.\n"
        "In a checkout, this makes an interpreter that works, .envs/{0}/bin/python: scripts/setup.sh {0}",
        to_string(target_.dialect));
  }

  // Ends the worker and returns how it ended, or nullopt if the server has died too.
  std::optional<std::string> retire(std::optional<Worker>& worker) {
    std::optional<std::string> end = server_ && worker ? server_->end_worker(*worker) : std::nullopt;
    worker.reset();
    if (!end) server_.reset();
    return end;
  }

  // Sends the request. If the worker or the server dies before acknowledging it, the request is not the
  // reason, so the process is replaced and the request is sent again.
  void send_request(const std::string& request, std::optional<Worker>& worker) {
    for (int attempt = 0; attempt < 3; ++attempt) {
      if (!server_) start_server();
      if (!worker) worker = server_->fork_worker();
      const Deadline deadline = after(options_.device == "cpu" ? kAcknowledgeLimit : kLoadingLimit);
      if (worker && worker->channel.send(request, deadline) && worker->channel.receive(deadline)) return;
      retire(worker);
    }
    throw TargetError(fmt::format("target {}: three workers in a row died before receiving a program\n{}",
                                  info_.name, check_advice()));
  }

  // Waits for the result of one side, and retires the worker if none comes.
  SideResult await_side(std::optional<Worker>& worker, const RunOptions& options) {
    if (!worker) return {};
    const std::chrono::duration<double> limit = options_.timeout * options.timeout_factor;
    const Deadline deadline = after(limit);
    do {
      if (const auto line = worker->channel.receive(std::min(deadline, after(kWatchInterval))))
        return decode_side(*line);
      if (options_.abandon && options_.abandon()) {
        retire(worker);
        return {.failure = kAbandoned};
      }
      if (is_too_large(*worker)) {
        retire(worker);
        return {.failure = fmt::format("the worker passed its --memory of {} MiB", options_.memory_mib)};
      }
    } while (!worker->channel.hung_up() && std::chrono::steady_clock::now() < deadline);
    const bool died = worker->channel.hung_up();
    const std::optional<std::string> end = retire(worker);
    if (!end) return {.failure = "the process that forks the workers died"};
    if (died) return {.observation = {.end = Observation::End::Crashed, .error = *end}};
    return {.observation = {.end = Observation::End::TimedOut,
                            .error = fmt::format("no result after {:g} s", limit.count())}};
  }

  SideResult await_compiled_side(std::optional<Worker>& worker, const RunOptions& options) {
    SideResult result = await_side(worker, options);
    if (!result.analyses_rounding) return result;
    result = await_side(worker, options);
    if (!worker && result.failure.empty())
      return {.failure = "the rounding analysis of the gradients did not end: " + result.observation.error};
    return result;
  }

  Execution collect(const Case& program, std::optional<Worker>& worker, const RunOptions& options) {
    SideResult eager = await_side(worker, options);
    SideResult compiled;
    if (eager.device_lost) retire(worker);
    if (!options.eager_only && eager.failure.empty()) {
      if (eager.device_lost)
        send_request(encode_request(program, target_, info_.device, options, /*compiled_only=*/true), worker);
      compiled = await_compiled_side(worker, options);
      if (compiled.device_lost) retire(worker);
      fired_patterns_.merge(compiled.fired_patterns);
    }

    Execution execution{.eager = std::move(eager.observation),
                        .compiled = std::move(compiled.observation),
                        .failure = eager.failure.empty() ? compiled.failure : eager.failure,
                        .traceback = compiled.traceback,
                        .error_place = compiled.error_place,
                        .location = compiled.location,
                        .failed_statement = compiled.failed_statement,
                        .failed_input = compiled.failed_input,
                        .ran_unchanged = compiled.ran_unchanged,
                        .varies = compiled.varies,
                        .spreads = std::move(compiled.spreads),
                        .wrong_draws = std::move(compiled.wrong_draws),
                        .undrawn = std::move(compiled.undrawn),
                        .code = std::move(compiled.code)};
    if (!compiled.mistraced.empty()) execution.traceback += "\n\nNote: " + compiled.mistraced + ".";
    // Refusals usually need an eager run that succeeded, but PyTorch's `cond` enforces its limits eagerly
    // too.
    if (execution.eager.returned() || execution.eager.raised_in_backward ||
        constructs_of(program).contains(Construct::ControlFlowOps)) {
      execution.refusal = rules_.refusal({.text = compiled.full_error,
                                          .traceback = compiled.traceback,
                                          .mistraced = !compiled.mistraced.empty()});
    }
    if (!execution.refusal.empty()) execution.failure.clear();  // SOT reports some refusals as fallbacks.
    if (!execution.failure.empty()) return execution;
    if (eager.aliased_arguments) execution.unpromised = rules_.unpromised(Rules::Situation::AliasedArguments);
    if (execution.unpromised.empty() && replaces_state(program))
      execution.unpromised = rules_.unpromised(Rules::Situation::ReplacedState);
    execution.unpromised_aliasing = rules_.unpromised(Rules::Situation::AliasingDiffers);
    return execution;
  }

  const FrameworkTarget& target_;
  TargetOptions options_;
  TargetInfo info_;
  const Rules& rules_ = info_.rules;
  std::unique_ptr<Target> baseline_;
  Words fired_patterns_;
  std::unique_ptr<ForkServer> server_;
  std::optional<Worker> worker_;
  std::optional<Worker> question_worker_;
  // Runs the stages after the target's own. The server has not warmed those up, so they get a separate worker
  // that is not replaced whenever the main one wears out.
  std::optional<Worker> later_stage_worker_;
};

}  // namespace

std::vector<FrameworkOp> list_framework_ops(const FrameworkTarget& target, const TargetOptions& options) {
  Json settings = Json::parse(encode_settings(target, options));
  settings["only_ops"] = true;
  std::string answer;
  try {
    answer = ForkServer(options.python).greet(dump(settings));
  } catch (const TargetError& error) {
    answer = dump({{"error", error.what()}});
  }
  if (const std::string error = decode_greeting(answer).error; !error.empty())
    throw TargetError(fmt::format("target {} does not start: {}", target.name, error));
  return Framework([&](const std::string&) { return answer; }).ops();
}

std::unique_ptr<Target> start_python_target(const FrameworkTarget& target, const TargetOptions& options) {
  if (!options.faults.empty() || !options.disabled_passes.empty()) {
    throw std::invalid_argument(fmt::format(
        "planted faults and disabled passes apply only to the builtin target, not to {}", options.name));
  }
  check_device(options.device);
  return std::make_unique<PythonTarget>(target, options);
}

}  // namespace conform
