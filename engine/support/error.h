#pragma once

#include <stdexcept>

namespace conform {

// An error in the user's input. By the time it is shown, its message says where and what: "case.json: program
// line 3: unknown op 'ad_'". A function that throws it "without a location" leaves the first part to its
// caller, which adds it with `at_place`.
struct CaseError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace conform
