#include "fuzz/campaign/model_blocks.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/eager/uses.h"
#include "engine/program/case_file.h"
#include "engine/program/signature.h"
#include "fuzz/campaign/seed_pool.h"
#include "fuzz/generator/layers.h"

namespace conform {
namespace {

constexpr int kTriesOfBlock = 24;
// After this many tries, a block need only take the constructs that --with names.
constexpr int kTriesWithEveryConstruct = 6;

GeneratorOptions without_constructs(GeneratorOptions options) {
  options.constructs.clear();
  return options;
}

std::optional<DType> draw_float_dtype(const TargetInfo& target, Choices& choices) {
  // Paddle has few 16-bit kernels for a CPU.
  const DTypeSet usable =
      target.dialect == Dialect::Paddle ? target.scope.dtypes & kWide : target.scope.dtypes;
  if (usable.has(DType::Float32) && !choices.percent(odds::model_blocks::kAnyFloat)) return DType::Float32;
  std::vector<DType> floats;
  std::ranges::copy_if(kDTypes, std::back_inserter(floats),
                       [&](DType dtype) { return is_float(dtype) && usable.has(dtype); });
  if (floats.empty()) return std::nullopt;
  return choices.pick(floats);
}

}  // namespace

ModelBlocks::ModelBlocks(const GeneratorOptions& options, const TargetInfo& target, Constructs allowed)
    : options_(options),
      target_(target),
      allowed_(std::move(allowed)),
      mutator_(without_constructs(options)) {}

std::optional<Case> ModelBlocks::draw_pattern(const Words& avoided, Choices& choices) const {
  const Json question = {{"question", "pattern"}, {"seed", choices.below(1 << 16)}, {"avoided", avoided}};
  const Json answer = Json::parse(target_.framework->answer(question.dump()));
  if (!answer.contains("case") || answer["case"].is_null()) return std::nullopt;
  Case program = parse_case(dump(answer["case"]), "a pattern");
  if (!std::ranges::includes(allowed_, constructs_of(program))) return std::nullopt;
  return program;
}

bool ModelBlocks::calls_named_op(const Case& program) const {
  return !options_.names_ops() || std::ranges::any_of(program.body, [&](const Statement& statement) {
    return std::ranges::count(options_.ops, statement.op->name) > 0 ||
           options_.unmodelled_ops.contains(callee_name(statement));
  });
}

std::optional<Generated> ModelBlocks::draw_block(bool from_pattern, bool mutated, Choices& choices) const {
  std::optional<Case> seed;
  try {
    if (from_pattern)
      seed = draw_pattern(mutated ? Words() : fired_patterns_, choices);
    else if (const std::optional<DType> dtype = draw_float_dtype(target_, choices))
      seed = draw_layers(target_.dialect, *dtype, choices);
    if (!seed || !calls_named_op(*seed)) return std::nullopt;
    seed = as_seed(std::move(*seed), target_);
  } catch (const CaseError&) {
    return std::nullopt;  // The framework lacks one of its ops, or the scope excludes it.
  }
  std::optional<Mutant> mutant = mutated ? mutator_.mutate(*seed, choices) : std::nullopt;
  if (mutant && calls_named_op(mutant->program)) return std::move(*mutant);
  return Generated{*seed, evaluate(*seed, target_.dialect)};
}

std::optional<Generated> ModelBlocks::draw(const Constructs& constructs, const Scope* narrower,
                                           const Complete& complete, Choices& choices) const {
  using namespace odds::model_blocks;
  for (int tries = 0; tries < kTriesOfBlock; ++tries) {
    const bool from_pattern = !target_.enabled_patterns.empty() && choices.percent(kFromPattern);
    const bool mutated = choices.percent(from_pattern ? kMutatedPattern : kMutatedLayers);
    std::optional<Generated> block = draw_block(from_pattern, mutated, choices);
    if (!block || (narrower != nullptr && outside_scope(block->program, target_.dialect, *narrower)))
      continue;
    // Gradients or autocast would keep most patterns from matching.
    const bool only_named = (from_pattern && !mutated) || tries >= kTriesWithEveryConstruct;
    Constructs added = only_named ? options_.constructs : constructs;
    added.erase(Construct::ModelBlocks);
    for (const Construct present : constructs_of(block->program)) added.erase(present);
    if (complete(*block, added)) return block;
  }
  return std::nullopt;
}

}  // namespace conform
