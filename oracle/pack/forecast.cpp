#include "oracle/pack/forecast.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/eager/reference.h"

namespace conform {
namespace {

// What kind of memory a step changes.
std::string situation_of(const Step& step, const Statement& statement, Role role) {
  std::string text = fmt::format("{}{}", to_string(role), statement.form == Form::Out ? " out" : "");
  if (!step.writes.empty()) {
    const TensorInfo& written = step.writes.front().info;
    if (!written.intermediate) text += " argument";
    if (!is_contiguous(written.layout)) text += " strided";
    const bool other_dtype = std::ranges::any_of(step.scope, [&](const Access& other) {
      return other.info.memory == written.memory && other.info.layout.dtype != written.layout.dtype;
    });
    if (other_dtype) text += " mixed";
  } else if (role == Role::Metadata && !step.products.empty() && !step.products.front().info.intermediate) {
    text += " argument";
  }
  return text;
}

}  // namespace

FailureForecast::Features FailureForecast::features_of(const Case& program, Dialect dialect) {
  Features features(program.body.size());
  std::vector<const Op*> makers(program.names.size());
  const Reference traced = evaluate(program, dialect, {.trace = true});
  for (const Step& step : traced.trace.steps) {
    if (step.phase != Step::Phase::Call) continue;
    const Statement& statement = program.body[step.statement];
    const std::string situation = situation_of(step, statement, role_of(statement, dialect));
    const std::string name = called_name(statement);
    const bool by_keyword = !statement.args.empty() && statement.args[0].by_keyword;

    std::vector<std::string>& own = features[step.statement];
    own = {situation, fmt::format("{} {}", name, situation),
           fmt::format("{} spelled {}", name, static_cast<int>(statement.spelling))};
    if (program.dynamic) own.push_back(name + " dynamic");
    if (by_keyword) own.push_back(fmt::format("form {} by keyword", static_cast<int>(statement.form)));
    if (!step.reads.empty()) {
      own.push_back(fmt::format("{} of {}", name, to_string(step.reads.front().info.layout.dtype)));
    }
    for (const Access& write : step.writes) {
      if (write.name == kNoName || makers[write.name] == nullptr) continue;
      own.push_back(fmt::format("write to {}", makers[write.name]->name));
    }
    for (const NameId result : statement.results) {
      if (result != kNoName) makers[result] = statement.op;
    }
  }
  return features;
}

void FailureForecast::passed(const Features& features) {
  for (const std::vector<std::string>& statement : features) {
    for (const std::string& feature : statement) ++records_[feature].passes;
  }
}

void FailureForecast::failed(const Features& features, int statement) {
  // With no word from the target, the statements share the blame by how suspect they are already, and one
  // that has seldom passed is suspect too.
  std::vector<double> shares(features.size());
  for (int i = 0; i < std::ssize(features); ++i) {
    if (statement >= 0 && i != statement) continue;
    for (const std::string& feature : features[i]) {
      const Record& record = records_[feature];
      shares[i] = std::max(shares[i], (record.failures + 0.1) / (record.failures + record.passes + 1));
    }
  }
  double total = 0;
  for (const double share : shares) total += share;
  for (std::size_t i = 0; i < features.size(); ++i) {
    if (shares[i] == 0) continue;
    for (const std::string& feature : features[i]) records_[feature].failures += shares[i] / total;
  }
}

double FailureForecast::risk_of(const std::vector<std::string>& statement) const {
  double worst = 0;
  for (const std::string& feature : statement) {
    const auto found = records_.find(feature);
    if (found == records_.end()) continue;
    const Record& record = found->second;
    worst = std::max(worst, record.failures / (record.failures + record.passes + 1));
  }
  return worst;
}

double FailureForecast::risk(const Features& features) const {
  double worst = 0;
  for (const std::vector<std::string>& statement : features) worst = std::max(worst, risk_of(statement));
  return worst;
}

}  // namespace conform
