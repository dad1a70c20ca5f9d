#include "fuzz/campaign/samples.h"

#include <fmt/core.h>

#include "fuzz/campaign/coverage.h"
#include "oracle/findings/finding.h"

namespace conform {

bool is_sample(const std::filesystem::path& path) { return path.filename().string().starts_with("sample-"); }

void Samples::offer(const Case& program, const Coverage& coverage, const TargetInfo& target) {
  if (!adds(coverage, target.name, target.dialect)) return;
  const std::string text = pinned_text(program, target);
  folder_.write(fmt::format("corpus/sample-{}.json", digest(text)), text);
}

bool Samples::admit(const Case& program) {
  const Dialect dialect = program.dialect.value_or(Dialect::Torch);
  selection::UsageTracer tracer(dialect);
  return adds(coverage_of(program, evaluate(program, dialect), tracer), program.target, dialect);
}

bool Samples::adds(const Coverage& coverage, const std::string& target, Dialect dialect) {
  const std::scoped_lock lock(mutex_);
  return add_coverage(covered_[{target, dialect}], coverage);
}

}  // namespace conform
