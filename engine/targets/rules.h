#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/json.h"
#include "engine/support/messages.h"
#include "engine/tensor/dtype.h"

namespace conform {

// Two numbers are close if |actual - expected| <= absolute + relative * |expected|.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
  bool operator==(const Tolerance&) const = default;
};

// The rules in a target's files. They list the errors that the compiler raises on purpose (refusals), and the
// situations in which it doesn't promise to match eager mode.
class Rules {
 public:
  // The situations in which a rule may say that the target need not match eager mode.
  enum class Situation : std::uint8_t {
    AliasedArguments,  // Two arguments of one call share memory.
    AliasingDiffers,   // The results share memory differently in the two runs.
    ReplacedState,     // A buffer, a parameter or a captured variable is a different tensor in a later call.
    StridesDiffer,     // The results have other strides.
    ViewArguments,     // An argument is made by the case's setup.
    EagerRaises,       // Eager mode rejects the program.
    CloseValues,       // The values differ by no more than `tolerance`.
    ReplacedDType,     // The runtime computes in another dtype. See `computed_in`.
    // These three decide how a function is wrapped for export. See export_step.h.
    LostArgumentWrites,  // The caller doesn't see writes to arguments.
    HiddenBufferWrites,  // Writes to buffers reach the next call, but the caller doesn't see them.
    LostBufferWrites,    // Writes to buffers don't reach the next call.
  };

  struct Refusal {
    std::string name;
    std::vector<std::string> errors;  // The error must contain one of these texts.
    std::vector<std::string> unless;  // Neither the error nor its traceback may contain any of these.
    bool needs_eager_dtype = false;   // The rejected dtype must be the tensor's dtype in eager mode too.
  };

  // What the compiled side raised.
  struct Error {
    std::string_view text;  // Includes the exception's causes.
    std::string_view traceback;
    bool mistraced = false;  // It is about a dtype that the tensor doesn't have in eager mode.
  };

  // Adds the rules of a target file. This and `add_file` throw a CaseError that names the malformed rule.
  void add(const Json& file);

  // Adds the rules of a rule file that apply to every target or to a target in `lineage`. Rules for
  // `other_targets` are valid, but are skipped.
  void add_file(const std::string& path, const Words& lineage, const Words& other_targets);

  // These return the name of the first rule that applies, or an empty string.
  std::string refusal(const Error& error) const;
  std::string unpromised(Situation situation) const;

  Tolerance tolerance(DType dtype) const;  // Zero unless a rule states one.
  DType computed_in(DType dtype) const;    // The same dtype, or another one of its category.

  const std::vector<Refusal>& refusals() const { return refusals_; }

 private:
  struct Unpromised {
    std::string name;
    Situation situation;
  };

  void add_unpromised(const Json& rule, bool is_of_target_file);

  // `applies` is empty for a file whose rules name no targets.
  void add(const Json& file, const std::function<bool(const Json& rule)>& applies);

  std::vector<Refusal> refusals_;
  std::vector<Unpromised> unpromised_;
  std::map<DType, Tolerance> tolerances_;
  std::map<DType, DType> replaced_dtypes_;
};

}  // namespace conform
