#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/json.h"
#include "engine/support/messages.h"

namespace conform {

// The rules in a target's files. They list the errors that the compiler raises on purpose (refusals), and the
// situations in which it doesn't promise to match eager mode.
class Rules {
 public:
  // The situations that a rule may exclude from the comparison. A wrong value as such is never excluded.
  enum class Situation : std::uint8_t {
    AliasedArguments,  // Two arguments of one call share memory.
    AliasingDiffers,   // The results share memory differently in the two runs.
    ReplacedState,     // A buffer, a parameter or a captured variable is a different tensor in a later call.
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

  const std::vector<Refusal>& refusals() const { return refusals_; }

 private:
  struct Unpromised {
    std::string name;
    Situation situation;
  };

  // `applies` is empty for a file whose rules name no targets.
  void add(const Json& file, const std::function<bool(const Json& rule)>& applies);

  std::vector<Refusal> refusals_;
  std::vector<Unpromised> unpromised_;
};

}  // namespace conform
