#pragma once

#include <stdexcept>

namespace conform {

// Input that can't be used. The message is complete: "case.json: program line 3: unknown op 'ad_'".
struct CaseError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace conform
