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

  // The target's own file, then the user's. Throws std::invalid_argument, naming the file and the rule.
  Rules(const FrameworkTarget& target, const std::vector<std::string>& files);

  // The name of the first rule that applies, or nothing. `error` is the exception's whole text.
  std::string refusal(std::string_view error) const;
  std::string unpromised(Situation situation) const;

  // What the refusals look for in an error.
  std::vector<std::string> refusal_texts() const;

 private:
  struct Refusal {
    std::string name;
    std::vector<std::string> errors;
  };
  struct Unpromised {
    std::string name;
    Situation situation;
  };

  void add(std::string_view text, std::string_view origin, std::string_view target);

  std::vector<Refusal> refusals_;
  std::vector<Unpromised> unpromised_;
};

}  // namespace conform
