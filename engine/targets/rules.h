#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/json.h"
#include "engine/support/messages.h"

namespace conform {

// What a target's files say: its deliberate errors, and what it doesn't promise.
class Rules {
 public:
  // The situations that a rule may put outside the promise. A wrong value is not one of them.
  enum class Situation : std::uint8_t {
    AliasedArguments,  // Two arguments of one call share memory.
    AliasingDiffers,   // The results share memory differently in the two runs.
    ReplacedState,     // A buffer, a parameter or a captured variable is another in a later call.
  };

  struct Refusal {
    std::string name;
    std::vector<std::string> errors;  // The error has one of these texts,
    std::vector<std::string> unless;  // and neither it nor its traceback has one of these.
    bool needs_eager_dtype = false;   // The dtype that it rejects is the tensor's own in eager mode.
  };

  // What the compiled side raised.
  struct Error {
    std::string_view text;  // With its causes.
    std::string_view traceback;
    bool mistraced = false;  // It is about a dtype that the tensor doesn't have in eager mode.
  };

  // Adds the rules of a target file. This and the next throw CaseError, naming the rule.
  void add(const Json& file);

  // Adds those rules of a rule file that are for every target, or for one of `lineage`. A rule may also name
  // `other_targets`.
  void add_file(const std::string& path, const Words& lineage, const Words& other_targets);

  // The name of the first rule that applies, or nothing.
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
