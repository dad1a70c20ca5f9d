#include "oracle/reducer/screening.h"

#include <algorithm>

#include "engine/program/verifier.h"
#include "oracle/reducer/repair.h"

namespace conform::reducer {
namespace {

// A compiler may drop an unused statement together with its checks. That is a separate bug, and any missing
// check would be reduced to it if the illegal statement's result could become unused.
bool uses_illegal_result(const Case& program, const Reference& reference) {
  if (reference.status != Reference::Status::Illegal || reference.phase == Step::Phase::Setup) return false;
  return reference.statement >= 0 &&
         uses_results(program, statements_in(program, reference.phase)[reference.statement]);
}

// Empty tensors follow special rules, and are harder to reason about than small ones.
bool makes_empty_tensor(const Case& program, Dialect dialect) {
  const Reference traced = evaluate(program, dialect, {.trace = true});
  return std::ranges::any_of(traced.trace.steps, [](const Step& step) {
    return std::ranges::any_of(step.products,
                               [](const Product& made) { return made.info.layout.numel() == 0; });
  });
}

}  // namespace

Screen::Screen(const Reduction& best, Dialect dialect)
    : best_(best),
      dialect_(dialect),
      illegal_is_used_(uses_illegal_result(single_assignment(best.program), best.judgement.reference)),
      has_empty_(makes_empty_tensor(best.program, dialect)) {}

void Screen::update() { has_empty_ = has_empty_ && makes_empty_tensor(best_.program, dialect_); }

std::optional<Reference> Screen::pass(Draft& draft, bool changes_shapes) const {
  if (!has_witness(draft) || verify(draft.program)) return std::nullopt;
  Reference reference = evaluate(draft.program, dialect_);
  if (changes_shapes && !ends_alike(reference))
    repair(draft.program, reference, dialect_, [&](const Reference& result) { return ends_alike(result); });
  const bool is_worth_compiling = ends_alike(reference) && could_show(draft, reference) &&
                                  (!illegal_is_used_ || uses_illegal_result(draft.program, reference)) &&
                                  (has_empty_ || !makes_empty_tensor(draft.program, dialect_));
  return is_worth_compiling ? std::optional(std::move(reference)) : std::nullopt;
}

bool Screen::has_witness(const Draft& draft) const {
  if (draft.witness == kNoName || best_.difference.mismatch != ReferenceMismatch::None) return true;
  const Kind kind = best_.difference.kind;
  const bool input = std::ranges::count(draft.program.inputs, draft.witness, &Input::name) > 0;
  const bool output = std::ranges::count(draft.program.returns, draft.witness) > 0;
  if (kind == Kind::Alias || kind == Kind::Gradient) return input || output;
  return kind == Kind::Mutation ? input : output;
}

// Whether the candidate is defined if the case is, and otherwise is illegal for the same reason.
bool Screen::ends_alike(const Reference& reference) const {
  const Reference& before = best_.judgement.reference;
  if (reference.status != before.status || (reference.guesses_layout && !before.guesses_layout)) return false;
  return reference.status == Reference::Status::Defined ||
         gist_of_rejection(reference) == gist_of_rejection(before);
}

bool Screen::could_show(const Draft& draft, const Reference& reference) const {
  const Difference& difference = best_.difference;
  const Observation& result = reference.observation;
  if (difference.mismatch != ReferenceMismatch::None || best_.judgement.mismatch != ReferenceMismatch::None ||
      !result.returned())
    return true;
  if (difference.kind == Kind::Alias && difference.side == Side::Eager) return !result.aliases.empty();
  if (difference.kind != Kind::Value || draft.witness == kNoName || difference.is_about_draws()) return true;
  const auto output = std::ranges::find(draft.program.returns, draft.witness) - draft.program.returns.begin();
  return result.outputs[output].numel() > 0 && !is_unreliable(result.outputs[output].reliability);
}

}  // namespace conform::reducer
