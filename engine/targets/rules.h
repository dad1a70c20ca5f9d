#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/targets/frameworks.h"

namespace conform {

// What a target's rule files say: its deliberate errors, and what it doesn't promise.
class Rules {
 public:
  // The situations that a rule may put outside the promise. A wrong value is not one of them.
  enum class Situation : std::uint8_t {
    AliasedArguments,  // Two arguments of one call share memory.
    AliasingDiffers,   // The results share memory differently in the two runs.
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

  // The target's own file, then the user's. Throws std::invalid_argument, naming the file and the rule.
  Rules(const FrameworkTarget& target, const std::vector<std::string>& files);

  // The name of the first rule that applies, or nothing.
  std::string refusal(const Error& error) const;
  std::string unpromised(Situation situation) const;

  const std::vector<Refusal>& refusals() const { return refusals_; }

 private:
  struct Unpromised {
    std::string name;
    Situation situation;
  };

  void add(std::string_view text, std::string_view target);

  std::vector<Refusal> refusals_;
  std::vector<Unpromised> unpromised_;
};

}  // namespace conform
