#include "reports/results.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/support/messages.h"
#include "oracle/verdict/tolerance.h"

namespace conform {

std::string tensor_label(const Case& program, Observed tensor) {
  std::string name = name_of(program, tensor);
  if (tensor.is_input()) return "input " + name;
  if (tensor.is_gradient()) return "gradient of " + program.names[variable_of(program, tensor)];
  if (tensor.index >= std::ssize(program.returns)) return name;
  return fmt::format("{} ({})", name, program.names[variable_of(program, tensor)]);
}

std::string ending(const Observation& run) {
  const std::string error =
      printable(run.error.substr(0, kShownErrorBytes)) + (run.error.size() > kShownErrorBytes ? "..." : "");
  switch (run.end) {
    case Observation::End::Returned:
      return "returns";
    case Observation::End::Raised:
      return (run.raised_in_backward ? "raises in backward: " : "raises ") + error;
    case Observation::End::Crashed:
      return "crashes: " + error;
    case Observation::End::TimedOut:
      return "hangs: " + error;
    case Observation::End::NotRun:
      break;
  }
  return "not run";
}

bool has_wrong_contents(const Judgement& judgement, Observed tensor) {
  const Execution& execution = judgement.execution;
  if (judgement.is_stale && tensor.is_gradient())
    return execution.eager.has(tensor) && execution.compiled.has(tensor) &&
           execution.eager.at(tensor).data != execution.compiled.at(tensor).data;
  return std::ranges::any_of(judgement.differences, [&](const Difference& difference) {
    return difference.tensor == tensor && (is_about_contents(difference.kind) || tensor.is_gradient());
  });
}

bool has_wrong_autograd(const Judgement& judgement, Observed tensor) {
  return !tensor.is_gradient() && judgement.has(Kind::Gradient, tensor);
}

std::string sharing(const Case& program, const Observation& run) {
  std::vector<std::string> pairs;
  pairs.reserve(run.aliases.size());
  for (const auto& [a, b] : run.aliases) {
    pairs.push_back(fmt::format("{} with {}", tensor_label(program, a), tensor_label(program, b)));
  }
  return pairs.empty() ? "none" : join(pairs, "\n");
}

std::vector<Observed> reading_order(const Observation& run, const Observation& other) {
  std::vector<Observed> order = list_observed(std::max(run.inputs.size(), other.inputs.size()),
                                              std::max(run.outputs.size(), other.outputs.size()));
  std::ranges::stable_sort(order, {}, &Observed::is_input);
  for (const auto& entry : (run.gradients.empty() ? other : run).gradients)
    order.push_back(Observed::gradient(entry.first));
  return order;
}

double distance_at(const Array& a, const Array& b, std::int64_t i) {
  if (a.data[i] == b.data[i]) return 0;
  // Two different large integers can convert to the same double, so their distance is at least 1.
  return std::max(is_integral(a.dtype) ? 1.0 : 0.0, distance(a, b, i));
}

}  // namespace conform
