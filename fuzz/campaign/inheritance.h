#pragma once

#include "fuzz/campaign/triage.h"

namespace conform {

struct Heirs {
  Ledger& ledger;
  Catalog& catalog;
  Triage& triage;
  const ReduceOptions& limits;
};

// Decides on each finding from before this process, once the catalog has the corpus's causes: it is known by
// now, or fixed, or still new. Only with `recheck` is its case run.
void settle_inheritance(const Heirs& heirs, Target& target, bool recheck);

}  // namespace conform
