#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace conform {

// The command line is wrong. The message is followed by a pointer to --help.
struct UsageError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// Thrown by Flags::parse on --help. The message is the whole page.
struct HelpRequest : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Seconds = std::chrono::duration<double>;

// One subcommand's flags. Declaring a flag binds it to a variable, which `parse` fills in if the flag is
// given. Names use the syntax of Boost.Program_options: "out", or "output,o" with a short form. A help text
// consists of whole sentences.
class Flags {
 public:
  // `preamble` is what --help prints above the flags.
  Flags(std::vector<std::string> arguments, std::string preamble, std::string command = {});

  // The whole command line, quoted for a shell.
  std::string command_line() const;

  enum class Count : std::uint8_t { Optional, Required, Repeatable };
  // Parses one value of a flag. It throws UsageError or CaseError, and the flag's name is added to the
  // message.
  using Reader = std::function<void(const std::string&)>;

  void option(std::string name, std::string placeholder, std::string help, Reader read,
              Count count = Count::Optional);

  void toggle(std::string name, bool& variable, std::string help);
  void text(std::string name, std::string placeholder, std::string& variable, std::string help,
            Count count = Count::Optional);
  void list(std::string name, std::string placeholder, std::vector<std::string>& variable, std::string help);
  void duration(std::string name, std::optional<Seconds>& variable, std::string help);

  template <class Variable>
  void integer(std::string name, Variable& variable, std::uint64_t least, std::uint64_t most,
               std::string help, Count count = Count::Optional) {
    option(
        std::move(name), "N", std::move(help),
        [&variable, least, most](const std::string& word) { variable = read_integer(word, least, most); },
        count);
  }

  // Each of these parses the flags and returns the other arguments, of which there must be none, exactly one,
  // or at least `least`.
  void parse();
  std::string parse_one(std::string_view placeholder);
  std::vector<std::string> parse_many(std::string_view placeholder, std::size_t least = 1);

 private:
  struct Option {
    std::string name;
    std::string placeholder;  // Empty for a toggle.
    std::string help;
    Reader read;
    Count count;
  };

  static std::uint64_t read_integer(const std::string& word, std::uint64_t least, std::uint64_t most);

  std::vector<std::string> arguments_;
  std::string preamble_;
  std::string command_;
  std::vector<Option> options_;
};

inline constexpr std::uint64_t kAnyCount = std::numeric_limits<std::int64_t>::max();
inline constexpr std::uint64_t kAnySeed = std::numeric_limits<std::uint64_t>::max();

}  // namespace conform
