#include "reports/repro_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/eager/uses.h"
#include "engine/ops/exactness.h"
#include "engine/tensor/data_rule.h"
#include "oracle/verdict/symptom.h"
#include "oracle/verdict/tolerance.h"
#include "reports/python_literal.h"
#include "reports/repro_snippets.h"
#include "reports/results.h"

namespace conform {
namespace {

constexpr int kJitteredRuns = 3;
constexpr double kNoiseMargin = 4;

constexpr std::string_view kWriteShows = R"(def write_shows(a, b):
    """Whether a write to a changes b."""
    a.fill_(0)
    before = str(b.tolist())
    a.fill_(1)
    return str(b.tolist()) != before


)";

constexpr std::string_view kSharing = R"(def sharing(tensors):
    return [(a, b) for a in tensors for b in tensors if a != b and write_shows(tensors[a], tensors[b])]


)";

constexpr std::string_view kError = R"(def error(values, exact):
    array = np.array(values.tolist())
    return np.where(np.isnan(array) != np.isnan(exact), np.inf, np.nan_to_num(abs(array - exact))).max(initial=0)


)";

constexpr std::string_view kGradient = R"(def gradient(leaf):
    return {}.zeros_like(leaf) if leaf.grad is None else leaf.grad


)";

constexpr std::string_view kWritable = R"(def writable(tensor):
    try:
        tensor.masked_fill_(torch.tensor(False), 0)
    except RuntimeError:
        return False
    return True


)";

constexpr std::string_view kCheckDraws = R"(samples = []
for fn in (f, compiled):
    {}
    samples.append([{{name: np.array(t.tolist()) + 0.0 for name, t in run(fn).items() if hasattr(t, "tolist")}} for _ in range(RUNS)])
faults = wrong_draws(*samples, [name for name in eager if name.startswith("gradient(")])
assert not faults, faults
)";

// Whether the record lists a stride difference for any version, since the script may be run on any.
bool records_strides(const Case& program, const FrameworkTarget& target) {
  const auto found = program.known.find(target.name);
  const auto lists = [](const Known& record) {
    return std::ranges::count(record.kinds, to_string(Kind::Stride)) > 0;
  };
  return found != program.known.end() &&
         (lists(found->second) || std::ranges::any_of(found->second.since, lists));
}

// An item of the dict that a run of the script returns.
struct ResultItem {
  std::string key;
  std::string value;
  bool is_live_tensor = false;  // The value is the tensor itself, so a later write would change it.
};

class CheckWriter {
 public:
  CheckWriter(const Case& program, const PythonSource& source, const FrameworkTarget& target,
              const Execution& execution)
      : program_(program),
        source_(source),
        dialect_(target.dialect),
        rules_(target.rules),
        execution_(execution),
        reference_(evaluate(program, dialect_)) {
    if (!has_long_tensor(program, dialect_)) return;
    for (std::uint64_t seed = 1; seed <= kJitteredRuns; ++seed) {
      const Rounding rounding{.mode = Rounding::Mode::Jittered, .seed = seed};
      jittered_.push_back(evaluate(program, dialect_, {.rounding = rounding}).observation);
    }
  }

  void check(const std::vector<Difference>& differences) {
    if (std::ranges::any_of(differences, &Difference::is_about_draws)) return add_draws();
    for (const Difference& difference : differences) {
      if (difference.kind == Kind::Stride) add_strides(difference.tensor.value());
      if (difference.kind == Kind::Alias) add_sharing(difference.other.value(), difference.tensor.value());
      if (symptom_of(difference) == Symptom::Autograd) {
        add_autograd(difference.tensor.value());
      } else if (!is_about_memory_layout(difference.kind)) {
        wrong_.push_back(difference.tensor.value());
      }
    }
    wrong_.erase(std::unique(wrong_.begin(), wrong_.end()), wrong_.end());
    for (const Observed tensor : wrong_) add_values(tensor);
  }

  bool returns() const {
    return execution_.eager.returned() || reference_.status != Reference::Status::Illegal;
  }

  // Where a side raises or dies, the results are only printed.
  void show_everything() {
    for (const Observed tensor : all_) add_read(tensor);
    for (const Observed tensor : gradients()) add_read(tensor);
  }

  // Our worker reads the outputs' strides. If an output is malformed, that is what crashes, so the script
  // must read them too.
  void show_strides() {
    for (const Observed tensor : all_) {
      if (!tensor.is_input() && !is_number(tensor)) add_strides(tensor);
    }
  }

  // Random results are compared over many runs, as in the worker.
  void add_draws() {
    show_everything();
    checks_draws_ = true;
    assertions_ += fmt::format(kCheckDraws, snippets_of(dialect_).seed);
  }

  void check_everything(bool sharing, bool strides) {
    if (sharing && all_.size() > 1) {
      std::string tensors;
      for (const Observed tensor : all_) {
        if (!is_number(tensor))
          tensors +=
              fmt::format("{}\"{}\": {}", tensors.empty() ? "" : ", ", name(tensor), memory_of(tensor));
      }
      add_equality_check(writes_, "shared", fmt::format("sharing({{{}}})", tensors),
                         "which tensors share memory");
      all_pairs_ = shows_writes_ = true;
    }
    const bool draws = program_.settings.random == Randomness::Free;
    if (draws) add_draws();
    for (const Observed tensor : all_) {
      if (is_unreliable(reliability(tensor))) continue;
      add_values(tensor);
      if (strides && !tensor.is_input() && !is_number(tensor)) add_strides(tensor);
      if (has_gradients(program_) && !is_number(tensor) && !is_integral(dtype(tensor))) add_autograd(tensor);
    }
    for (const Observed tensor : draws ? std::vector<Observed>() : gradients()) add_values(tensor);
  }

  ReproChecks finish() && {
    // The writes come last, since they destroy the values. A tensor that is read before them is copied.
    std::vector<ResultItem> entries = std::move(reads_);
    entries.insert(entries.end(), writes_.begin(), writes_.end());
    std::string results;
    for (const ResultItem& item : entries) {
      const char* copy = item.is_live_tensor && !writes_.empty() ? ".clone()" : "";
      results += fmt::format(fmt::runtime(entries.size() == 1 ? "\"{}\": {}{}" : "\n        \"{}\": {}{},"),
                             item.key, item.value, copy);
    }
    return {.helpers = fmt::format("{}{}{}{}{}{}", checks_draws_ ? worker_source("draws.py") + "\n" : "",
                                   shows_writes_ ? kWriteShows : "", all_pairs_ ? kSharing : "",
                                   has_baseline_ ? kError : "",
                                   has_gradient_ ? fmt::format(kGradient, to_string(dialect_)) : "",
                                   tries_writes_ ? kWritable : ""),
            .results = fmt::format("{{{}{}}}", results, entries.size() > 1 ? "\n    " : ""),
            .assertions = assertions_.empty() ? "pass\n" : assertions_,
            .compares_values = compares_values_,
            .default_tolerances = default_tolerances_};
  }

 private:
  static const Array* find(const Observation& run, Observed tensor) {
    return run.returned() && run.has(tensor) ? &run.at(tensor) : nullptr;
  }

  Reliability reliability(Observed tensor) const {
    const Array* native = find(reference_.observation, tensor);
    return native != nullptr ? native->reliability : Reliability::Exact;
  }

  DType dtype(Observed tensor) const {
    const Array* array = find(execution_.eager, tensor);
    if (array == nullptr) array = find(reference_.observation, tensor);
    if (array == nullptr && tensor.is_gradient()) return dtype(owner_of(program_, tensor));
    if (array == nullptr && tensor.is_input()) array = &program_.inputs[tensor.index].value;
    return array != nullptr ? array->dtype : DType::Float32;
  }

  bool is_number(Observed tensor) const { return number_names(program_)[variable_of(program_, tensor)]; }

  std::vector<Observed> gradients() const {
    std::vector<Observed> found;
    for (int i = 0; i < std::ssize(program_.inputs) && program_.backward; ++i) {
      if (program_.inputs[i].requires_grad) found.push_back(Observed::gradient(i));
    }
    for (const int output : program_.backward ? retained_results(program_) : std::vector<int>())
      found.push_back(Observed::gradient(
          to_position(Observed::output(output), static_cast<int>(program_.inputs.size()))));
    return found;
  }

  // An expression for the tensor that autograd allows the script to write to.
  std::string memory_of(Observed tensor) const {
    return name(tensor) + (has_gradients(program_) ? ".detach()" : "");
  }

  void add_autograd(Observed tensor) {
    const std::string value = name(tensor);
    if (dialect_ == Dialect::Paddle) {
      return add_equality_check(reads_, value + ": stop_gradient, is_leaf",
                                fmt::format("({0}.stop_gradient, {0}.stop_gradient or {0}.is_leaf)", value),
                                "stop_gradient or is_leaf");
    }
    add_equality_check(reads_, value + ".requires_grad", value + ".requires_grad", "requires_grad");
    add_equality_check(writes_, value + " may be written",
                       fmt::format("not {0}.requires_grad or writable({0})", value),
                       "whether it may be written");
    tries_writes_ = true;
  }

  std::string name(Observed tensor) const {
    if (tensor.is_input()) return source_.names[variable_of(program_, tensor)];
    if (tensor.is_gradient()) return fmt::format("gradient({})", name(owner_of(program_, tensor)));
    return program_.returns.size() == 1 ? "result" : fmt::format("result[{}]", tensor.index);
  }

  void add_equality_check(std::vector<ResultItem>& entries, const std::string& key, const std::string& value,
                          std::string_view subject) {
    entries.push_back({key, value});
    assertions_ += fmt::format("assert static[\"{0}\"] == eager[\"{0}\"], \"{1}\"\n", key, subject);
  }

  void add_strides(Observed tensor) {
    add_equality_check(reads_, "strides of " + name(tensor),
                       fmt::format("[step for step, size in zip({0}.{1}, {0}.shape) if size > 1]",
                                   name(tensor), dialect_ == Dialect::Torch ? "stride()" : "strides"),
                       "strides");
  }

  void add_sharing(Observed first, Observed second) {
    // Every byte of the narrower element lies within the wider one, so a write in that direction shows.
    if (byte_size(dtype(first)) < byte_size(dtype(second))) std::swap(first, second);
    add_equality_check(writes_, fmt::format("{} writes {}", name(second), name(first)),
                       fmt::format("write_shows({}, {})", memory_of(second), memory_of(first)),
                       "shared memory");
    shows_writes_ = true;
  }

  // A tolerance that a correct compiler is likely to meet.
  Tolerance usual_tolerance(Observed tensor) const {
    if (tensor.is_gradient()) {
      // Terms as large as the gradients that we feed into backward may cancel, and leave only their rounding
      // errors.
      constexpr double kLargestSeed = 100;
      const double relative = std::max(8 * epsilon(dtype(tensor)), 1e-5);
      return {relative, relative * kLargestSeed};
    }
    if (find(reference_.observation, tensor) == nullptr)
      return strict_tolerance(narrowest_float(program_, dtype(tensor)), dialect_);
    if (reliability(tensor) != Reliability::Rounded) return {};
    Tolerance tolerance = strict_tolerance(dtype(tensor), dialect_);
    tolerance.absolute = std::max(tolerance.absolute, kNoiseMargin * noise_of_long_case(tensor));
    return tolerance;
  }

  // How far rounding can move an element. A long sum that adds in another order exceeds the usual tolerances.
  double noise_of_long_case(Observed tensor) const {
    const Array& native = reference_.observation.at(tensor);
    double noise = 0;
    for (const Observation& run : jittered_) {
      const Array* moved = find(run, tensor);
      for (std::int64_t i = 0; moved != nullptr && moved->shape == native.shape && i < native.numel(); ++i) {
        if (const double apart = distance(native, *moved, i); std::isfinite(apart))
          noise = std::max(noise, apart);
      }
    }
    return noise;
  }

  // The verdict detects errors of any size, so the tolerance is tightened until the script detects this one
  // too.
  Tolerance tolerance(Observed tensor) const {
    const Tolerance usual = usual_tolerance(tensor);
    const Tolerance promised = promised_tolerance(dtype(tensor), rules_);
    Tolerance tolerance{std::max(usual.relative, promised.relative),
                        std::max(usual.absolute, promised.absolute)};
    const Array* eager = find(execution_.eager, tensor);
    const Array* compiled = find(execution_.compiled, tensor);
    if (std::ranges::count(wrong_, tensor) == 0 || eager == nullptr || compiled == nullptr ||
        eager->dtype != compiled->dtype || eager->shape != compiled->shape ||
        !first_mismatch(*eager, *compiled))
      return tolerance;
    while (!first_mismatch(*eager, *compiled, {tolerance.relative, 0})) tolerance.relative /= 10;
    while (!first_mismatch(*eager, *compiled, tolerance)) tolerance.absolute /= 10;
    return tolerance;
  }

  // Maintainers ask for the default tolerances, so a result gets them if they show the bug.
  bool has_default_tolerance(Observed tensor) const {
    const Tolerance usual = default_tolerance(dtype(tensor), dialect_);
    if (tolerance(tensor) == usual) return true;
    const Array* eager = find(execution_.eager, tensor);
    const Array* compiled = find(execution_.compiled, tensor);
    const Tolerance needed = tolerance(tensor);
    const bool is_looser = needed.relative > usual.relative ||
                           (!jittered_.empty() && needed.absolute > usual.absolute) ||
                           promised_tolerance(dtype(tensor), rules_).absolute > usual.absolute;
    if (eager == nullptr || compiled == nullptr || (is_looser && !tensor.is_gradient())) return false;
    return eager->dtype != compiled->dtype || eager->shape != compiled->shape ||
           first_mismatch(*eager, *compiled, usual);
  }

  bool has_wrong_dtype(Observed tensor) const {
    const Array* compiled = find(execution_.compiled, tensor);
    return compiled != nullptr && compiled->dtype != dtype(tensor) &&
           compiled->dtype != rules_.computed_in(dtype(tensor));
  }

  std::string value_of(Observed tensor) const {
    if (is_number(tensor)) {
      // As in a worker: an int, a float and a bool differ, and to_static may give a tensor for any.
      return fmt::format(fmt::runtime(dialect_ == Dialect::Torch ? "torch.from_numpy(np.array({}))"
                                                                 : "np.array(np.array({}).item())"),
                         name(tensor));
    }
    if (rules_.computed_in(dtype(tensor)) != dtype(tensor) && !has_wrong_dtype(tensor)) {
      return fmt::format(fmt::runtime(dialect_ == Dialect::Torch ? "{}.to(torch.{}, copy=True)"
                                                                 : "{}.astype(\"{}\").numpy()"),
                         name(tensor), to_string(dtype(tensor)));
    }
    if (dialect_ == Dialect::Torch) return name(tensor);
    // NumPy would show a bfloat16 as its bits.
    const Array* compiled = find(execution_.compiled, tensor);
    const bool widen = dtype(tensor) == DType::BFloat16 && (!compiled || compiled->dtype == DType::BFloat16);
    return name(tensor) + (widen ? ".astype(\"float32\")" : "") + ".numpy()";
  }

  std::string assertion(Observed tensor) const {
    const std::string compiled = fmt::format("static[\"{}\"]", name(tensor));
    const std::string eager = fmt::format("eager[\"{}\"]", name(tensor));
    const auto [relative, absolute] = tolerance(tensor);
    if (dialect_ == Dialect::Torch && has_default_tolerance(tensor))
      return fmt::format("torch.testing.assert_close({}, {}, equal_nan=True)\n", compiled, eager);
    if (dialect_ == Dialect::Paddle && relative == 0)
      return fmt::format("np.testing.assert_array_equal({}, {}, strict=True)\n", compiled, eager);
    return fmt::format(fmt::runtime(snippets_of(dialect_).assert_close), compiled, eager, relative,
                       absolute) +
           "\n";
  }

  void add_read(Observed tensor) {
    has_gradient_ |= tensor.is_gradient();
    const std::string key = name(tensor);
    const std::string value = value_of(tensor);
    if (std::ranges::count(reads_, key, &ResultItem::key) == 0) reads_.push_back({key, value, value == key});
  }

  // The result computed in float64. Empty if comparing both runs with it would hide the difference that was
  // seen, or if it is too long to list.
  std::optional<Array> float64_reference(Observed tensor) const {
    if (reference_.observation.at(tensor).numel() > kMostListed) return std::nullopt;
    const Observation wide =
        evaluate(program_, dialect_, {.rounding = {.mode = Rounding::Mode::Wide}}).observation;
    const Array* found = find(wide, tensor);
    Array exact = found != nullptr ? *found : reference_.observation.at(tensor);
    const auto largest_error = [&](const Array& values) {
      double largest = 0;
      for (std::int64_t i = 0; i < exact.numel(); ++i) {
        const Complex ours = as_complex(values.data[i], values.dtype);
        const Complex right = as_complex(exact.data[i], exact.dtype);
        if (std::isnan(std::abs(ours)) != std::isnan(std::abs(right))) return HUGE_VAL;
        if (!std::isnan(std::abs(ours - right))) largest = std::max(largest, std::abs(ours - right));
      }
      return largest;
    };
    const Array* eager = find(execution_.eager, tensor);
    const Array* compiled = find(execution_.compiled, tensor);
    if (std::ranges::count(wrong_, tensor) > 0 && eager != nullptr && compiled != nullptr &&
        eager->shape == exact.shape && compiled->shape == exact.shape &&
        largest_error(*compiled) <= largest_error(*eager))
      return std::nullopt;
    if (is_float(exact.dtype)) exact.dtype = DType::Float64;
    return exact;
  }

  void add_values(Observed tensor) {
    add_read(tensor);
    compares_values_ = true;
    default_tolerances_ &= has_default_tolerance(tensor);
    const bool rounded = reliability(tensor) == Reliability::Rounded;
    if (rounded || (dialect_ == Dialect::Paddle && tolerance(tensor).relative > 0)) {
      assertions_ += fmt::format(
          "assert static[\"{0}\"].shape == eager[\"{0}\"].shape, \"the shape of {0}\"\n"
          "assert static[\"{0}\"].dtype == eager[\"{0}\"].dtype, \"the dtype of {0}\"\n",
          name(tensor));
    }
    const std::optional<Array> exact = rounded ? float64_reference(tensor) : std::nullopt;
    if (!exact) {
      assertions_ += assertion(tensor);
      return;
    }
    has_baseline_ = true;
    assertions_ += fmt::format(
        "float64 = np.reshape({1}, {2})\n"
        "if error(static[\"{0}\"], float64) > error(eager[\"{0}\"], float64):\n    {3}",
        name(tensor), python_list(*exact, 4), to_string(exact->shape), assertion(tensor));
  }

  const Case& program_;
  const PythonSource& source_;
  Dialect dialect_;
  const Rules& rules_;
  const Execution& execution_;
  Reference reference_;
  std::vector<Observation> jittered_;  // Empty unless the case has a long tensor.
  std::vector<Observed> all_ = list_observed(program_.inputs.size(), program_.returns.size());
  std::vector<Observed> wrong_;  // The tensors whose values differ.
  std::vector<ResultItem> reads_;
  std::vector<ResultItem> writes_;
  std::string assertions_;
  bool checks_draws_ = false;
  bool shows_writes_ = false;
  bool tries_writes_ = false;
  bool has_gradient_ = false;
  bool all_pairs_ = false;
  bool has_baseline_ = false;
  bool compares_values_ = false;
  bool default_tolerances_ = true;
};

}  // namespace

ReproChecks repro_checks(const Case& program, const PythonSource& source, const FrameworkTarget& target,
                         const Judgement& judgement) {
  CheckWriter writer(program, source, target, judgement.execution);
  if (judgement.side != Side::Neither || !writer.returns()) {
    writer.show_everything();
    if (judgement.kinds == std::vector{Kind::Crash} && judgement.side == Side::Static) writer.show_strides();
  } else if (judgement.differences.empty()) {
    writer.check_everything(target.rules.unpromised(Rules::Situation::AliasingDiffers).empty(),
                            (program.strides || records_strides(program, target)) &&
                                target.rules.unpromised(Rules::Situation::StridesDiffer).empty());
  } else {
    writer.check(judgement.differences);
  }
  return std::move(writer).finish();
}

}  // namespace conform
