#include "engine/eager/reference.h"

#include <fmt/core.h>

#include "engine/eager/control_flow.h"

namespace conform {
namespace {

std::string keyword_of(const Clause& clause) {
  return clause.kind == Clause::Kind::For ? "for" : clause.kind == Clause::Kind::While ? "while" : "if";
}

class Evaluation {
 public:
  Evaluation(const Case& program, Dialect dialect, const EvalOptions& options)
      : program_(program), tracing_(options.trace), machine_(dialect, options.rounding) {
    machine_.prepare_for(program);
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
  void execute(Step::Phase phase) {
    const std::vector<Statement>& statements = statements_in(program_, phase);
    result_.phase = phase;
    run_control_flow(
        statements, machine_, result_.statement, [&] { step(statements[result_.statement]); }, &header_);
    result_.statement = -1;
  }

  void step(const Statement& statement) {
    const Outcome& outcome = machine_.prepare(statement);
    result_.guesses_layout |= outcome.guesses_layout;
    for (const Effect& effect : outcome.effects) {
      // Views and writes allocate nothing, unless a trace copies their values. A new layout may grow its
      // block.
      const bool in_place = effect.kind == Effect::Kind::View || effect.kind == Effect::Kind::Same ||
                            effect.kind == Effect::Kind::Write;
      if (tracing_ || !in_place) charge(effect.layout.numel());
      accesses_ += std::ssize(effect.value.data);
    }
    if ((accesses_ += machine_.elements_read()) > kMaxAccesses)
      throw TooLarge(
          fmt::format("the case reads and writes more than the limit of {} elements", kMaxAccesses));
    machine_.commit(statement, tracing_
                                   ? &result_.trace.steps.emplace_back(Step{result_.phase, result_.statement})
                                   : nullptr);
  }

  void charge(std::int64_t elements) {
    if ((elements_ += elements) <= kMaxTotalElements) return;
    throw TooLarge(
        fmt::format("the case's tensors are past the limit of {} elements in all", kMaxTotalElements));
  }

  void call(const std::vector<NameId>& arguments, Step::Phase phase) {
    check_assigned(arguments, machine_);
    Interpreter::Scope caller = machine_.enter(program_.args, arguments);
    try {
      execute(phase);
    } catch (const Illegal& error) {
      if (phase != Step::Phase::Warmup || !program_.settings.catches) throw;
      header_ = nullptr;
      check_recoverable(program_.body[result_.statement], error, machine_.dialect());
      return machine_.leave(std::move(caller));
    }
    check_assigned(program_.returns, machine_);
    if (phase == Step::Phase::Warmup) return machine_.leave(std::move(caller));
    for (const Input& input : program_.inputs) inputs_.push_back(caller[input.name]);
    for (NameId name : program_.returns) outputs_.push_back(machine_.scope()[name]);
    machine_.leave(std::move(caller), program_.returns);
  }

  void observe() {
    for (const Input& input : program_.inputs) machine_.bind_input(input.name, input.value);
    execute(Step::Phase::Setup);
    for (const std::vector<NameId>& arguments : program_.warmup) call(arguments, Step::Phase::Warmup);
    call(program_.args, Step::Phase::Call);
    execute(Step::Phase::After);

    elements_ = 0;
    for (int object : outputs_) charge(machine_.object(object).layout.numel());
    result_.observation = machine_.observe(inputs_, outputs_);
    std::erase_if(result_.observation.aliases, [&](const ObservedPair& pair) {
      const Array& value = result_.observation.at(pair.second);
      return value.rank() == 0 && number_names(program_)[variable_of(program_, pair.second)];
    });
    if (!tracing_) return;
    for (const Observed tensor : result_.observation.tensors()) {
      const int object = (tensor.is_input() ? inputs_ : outputs_)[tensor.index];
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
    const Statement& statement = statements_in(program_, result_.phase)[result_.statement];
    const std::string name = header_ == nullptr ? callee_name(statement) : keyword_of(*header_);
    // For a block that was parsed from a file, the id is the line number of its header.
    const int line = statement.line == 0  ? result_.statement + 1
                     : header_ == nullptr ? statement.line
                                          : header_->id;
    if (status == Reference::Status::Unsupported) result_.rule = name + ": " + result_.rule;
    result_.observation.error =
        fmt::format("{} line {}{}: {}: {}", section_of(result_.phase), line,
                    result_.phase == Step::Phase::Warmup ? ", in a warm-up call" : "", name, error.what());
  }

  const Case& program_;
  bool tracing_;
  Interpreter machine_;
  Reference result_;
  std::vector<int> inputs_;  // The objects of the inputs.
  std::vector<int> outputs_;
  std::int64_t elements_ = 0;
  std::int64_t accesses_ = 0;
  const Clause* header_ = nullptr;
};

}  // namespace

Reference evaluate(const Case& program, Dialect dialect, const EvalOptions& options) {
  return Evaluation(program, dialect, options).run();
}

}  // namespace conform
