#include "engine/eager/reference.h"

#include <fmt/core.h>

#include "engine/eager/interpreter.h"

namespace conform {
namespace {

class Evaluation {
 public:
  Evaluation(const Case& program, Dialect dialect, const EvalOptions& options)
      : program_(program), tracing_(options.trace), machine_(dialect, options.rounding) {
    machine_.fall_back_on(program.framework.get());
  }

  Reference run() && {
    try {
      observe();
    } catch (const Illegal& error) {
      result_.broken = error.broken;
      stop(Reference::Status::Illegal, error);
    } catch (const Undefined& error) {
      stop(Reference::Status::Undefined, error);
    } catch (const Unsupported& error) {
      stop(Reference::Status::Unsupported, error);
    } catch (const TooLarge& error) {
      stop(Reference::Status::TooLarge, error);
    }
    return std::move(result_);
  }

 private:
  void execute(const std::vector<Statement>& statements, Step::Phase phase) {
    result_.phase = phase;
    for (result_.statement = 0; result_.statement < static_cast<int>(statements.size());
         ++result_.statement) {
      const Statement& statement = statements[result_.statement];
      const Outcome& outcome = machine_.prepare(statement);
      result_.guesses_layout |= outcome.guesses_layout;
      for (const Effect& effect : outcome.effects) {
        // A trace keeps a copy of what each step gives, and a new layout may grow its memory.
        const bool in_place = effect.kind == Effect::Kind::View || effect.kind == Effect::Kind::Same ||
                              effect.kind == Effect::Kind::Write;
        if (tracing_ || !in_place) charge(effect.layout.numel());
      }
      machine_.commit(statement,
                      tracing_ ? &result_.trace.steps.emplace_back(Step{phase, result_.statement}) : nullptr);
    }
    result_.statement = -1;
  }

  void charge(std::int64_t elements) {
    if ((elements_ += elements) <= kMaxTotalElements) return;
    throw TooLarge(
        fmt::format("the case's tensors are past the limit of {} elements in all", kMaxTotalElements));
  }

  // Gives the objects that the function returns.
  std::vector<int> call(const std::vector<NameId>& arguments, Step::Phase phase) {
    Interpreter::Scope caller = machine_.enter(program_.args, arguments);
    execute(program_.body, phase);
    std::vector<int> outputs;
    outputs.reserve(program_.returns.size());
    for (NameId name : program_.returns) outputs.push_back(machine_.scope()[name]);
    machine_.leave(std::move(caller));
    return outputs;
  }

  void observe() {
    for (const Input& input : program_.inputs) machine_.bind_input(input.name, input.value);
    execute(program_.setup, Step::Phase::Setup);
    for (const std::vector<NameId>& arguments : program_.warmup) call(arguments, Step::Phase::Warmup);
    const std::vector<int> outputs = call(program_.args, Step::Phase::Call);

    std::vector<int> inputs;
    inputs.reserve(program_.inputs.size());
    for (const Input& input : program_.inputs) inputs.push_back(machine_.scope()[input.name]);
    elements_ = 0;
    for (int object : outputs) charge(machine_.object(object).layout.numel());
    result_.observation = machine_.observe(inputs, outputs);
    if (!tracing_) return;
    for (const Observed tensor : result_.observation.tensors()) {
      const int object = (tensor.is_input() ? inputs : outputs)[tensor.index];
      result_.trace.observed[tensor] = {variable_of(program_, tensor), machine_.object(object)};
    }
  }

  void stop(Reference::Status status, const EngineError& error) {
    result_.status = status;
    result_.observation.end = Observation::End::Raised;
    if (status != Reference::Status::Illegal) result_.rule = error.what();
    if (result_.statement < 0) {
      result_.observation.error = fmt::format("the results: {}", error.what());
      return;
    }
    const bool setup = result_.phase == Step::Phase::Setup;
    const Statement& statement = (setup ? program_.setup : program_.body)[result_.statement];
    if (status == Reference::Status::Unsupported) result_.rule = called_name(statement) + ": " + result_.rule;
    result_.observation.error = fmt::format("{} line {}{}: {}: {}", setup ? "setup" : "program",
                                            statement.line > 0 ? statement.line : result_.statement + 1,
                                            result_.phase == Step::Phase::Warmup ? ", in a warm-up call" : "",
                                            called_name(statement), error.what());
  }

  const Case& program_;
  bool tracing_;
  Interpreter machine_;
  Reference result_;
  std::int64_t elements_ = 0;
};

}  // namespace

Reference evaluate(const Case& program, Dialect dialect, const EvalOptions& options) {
  return Evaluation(program, dialect, options).run();
}

}  // namespace conform
