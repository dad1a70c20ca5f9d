#include "cli/flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <charconv>
#include <map>
#include <sstream>

#include "engine/support/error.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpWidth = 100;
constexpr const char* kTimePlaceholder = "TIME";

// A clock that counts nanoseconds can hold this even after a timeout is multiplied by ten.
constexpr std::chrono::days kLongestDuration{365};

// "90", "1.5h", "1h30m"
Seconds read_duration(const std::string& word) {
  const std::map<std::string_view, double> units = {{"ms", 0.001}, {"s", 1},    {"m", 60},
                                                    {"min", 60},   {"h", 3600}, {"d", 86400}};
  Seconds total{0};
  for (std::string_view rest = word; !rest.empty();) {
    double number = 0;
    const auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), number, std::chars_format::fixed);
    const bool bare = end == word.data() + word.size() && rest.size() == word.size();
    rest.remove_prefix(end - rest.data());
    const std::string_view name = rest.substr(0, rest.find_first_of("0123456789"));
    const auto unit = units.find(bare ? "s" : name);
    if (error != std::errc() || unit == units.end()) {
      throw UsageError(fmt::format("expected a time such as 90s, 10m or 1h30m, found {}", quote(word)));
    }
    total += Seconds(number * unit->second);
    rest.remove_prefix(name.size());
  }
  if (total.count() > 0 && total.count() <= Seconds(kLongestDuration).count()) return total;
  throw UsageError(fmt::format("expected a time above zero and up to a year, found {}", quote(word)));
}

std::vector<po::option> split_arguments(const std::vector<std::string>& arguments,
                                        const po::options_description& description) {
  try {
    // Abbreviated flags are not accepted, because adding a flag could make one ambiguous.
    return po::command_line_parser(arguments)
        .options(description)
        .style(po::command_line_style::unix_style ^ po::command_line_style::allow_guessing)
        .run()
        .options;
  } catch (const po::unknown_option& error) {
    std::vector<std::string> names;
    for (const auto& option : description.options()) names.push_back("--" + option->long_name());
    const std::string flag = error.get_option_name().substr(0, error.get_option_name().find('='));
    throw UsageError(fmt::format("unknown flag {}{}", quote(flag), did_you_mean(flag, names)));
  } catch (const po::error& error) {
    throw UsageError(error.what());
  }
}

}  // namespace

Flags::Flags(std::vector<std::string> arguments, std::string preamble, std::string command)
    : arguments_(std::move(arguments)), preamble_(std::move(preamble)), command_(std::move(command)) {}

std::string Flags::command_line() const {
  std::string line = "conform-diff " + command_;
  for (const std::string& word : arguments_) {
    // What follows is for the user's script, and may be private.
    if (word == "--") return line + " -- <hidden>";
    line += " " + shell_word(word);
  }
  return line;
}

void Flags::option(std::string name, std::string placeholder, std::string help, Reader read, Count count) {
  options_.push_back({std::move(name), std::move(placeholder), std::move(help), std::move(read), count});
}

void Flags::toggle(std::string name, bool& variable, std::string help) {
  option(
      std::move(name), "", std::move(help), [&variable](const std::string&) { variable = true; },
      Count::Repeatable);
}

void Flags::text(std::string name, std::string placeholder, std::string& variable, std::string help,
                 Count count) {
  option(
      std::move(name), std::move(placeholder), std::move(help),
      [&variable](const std::string& word) { variable = word; }, count);
}

void Flags::list(std::string name, std::string placeholder, std::vector<std::string>& variable,
                 std::string help) {
  option(
      std::move(name), std::move(placeholder), std::move(help) + " Can be repeated.",
      [&variable](const std::string& word) { variable.push_back(word); }, Count::Repeatable);
}

void Flags::duration(std::string name, std::optional<Seconds>& variable, std::string help) {
  option(std::move(name), kTimePlaceholder, std::move(help),
         [&variable](const std::string& word) { variable = read_duration(word); });
}

std::uint64_t Flags::read_integer(const std::string& word, std::uint64_t least, std::uint64_t most) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error == std::errc() && end == word.data() + word.size() && value >= least && value <= most)
    return value;
  throw UsageError(fmt::format("expected a whole number from {} to {}, found {}", least, most, quote(word)));
}

void Flags::parse() {
  const std::vector<std::string> operands = parse_many("", 0);
  if (!operands.empty()) throw UsageError("unexpected argument " + quote(operands.front()));
}

std::string Flags::parse_one(std::string_view placeholder) {
  const std::vector<std::string> operands = parse_many(placeholder);
  if (operands.size() == 1) return operands.front();
  throw UsageError(fmt::format("expected one {}, found {} too", placeholder, quote(operands[1])));
}

std::vector<std::string> Flags::parse_many(std::string_view placeholder, std::size_t least) {
  po::options_description description("Flags", kHelpWidth);
  for (const Option& option : options_) {
    if (option.placeholder.empty()) {
      description.add_options()(option.name.c_str(), option.help.c_str());
    } else {
      description.add_options()(option.name.c_str(), po::value<std::string>()->value_name(option.placeholder),
                                option.help.c_str());
    }
  }
  description.add_options()("help,h", "Show this help.");

  std::map<std::string, std::vector<std::string>> given;  // Operands are under "".
  for (const po::option& found : split_arguments(arguments_, description)) {
    given[found.string_key].push_back(found.value.empty() ? "" : found.value.front());
  }
  if (given.contains("help")) {
    std::ostringstream page;
    page << preamble_ << "\n" << description;
    if (std::ranges::count(options_, kTimePlaceholder, &Option::placeholder) > 0)
      page << "\nA TIME is a duration such as 500ms, 90s, 10m, 1h30m or 2d. A bare number means seconds.\n";
    throw HelpRequest(page.str());
  }

  for (const Option& option : options_) {
    const std::string name = option.name.substr(0, option.name.find(','));
    const std::vector<std::string>& words = given[name];
    try {
      if (words.empty() && option.count == Count::Required) throw UsageError("this flag is required");
      if (words.size() > 1 && option.count != Count::Repeatable) throw UsageError("given more than once");
      for (const std::string& word : words) {
        if (!option.placeholder.empty() && (word.empty() || word.starts_with("--"))) {
          throw UsageError(fmt::format("expected {}, found {}", option.placeholder, quote(word)));
        }
        option.read(word);
      }
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("--{}: {}", name, error.what()));
    } catch (const CaseError& error) {
      throw UsageError(fmt::format("--{}: {}", name, error.what()));
    }
  }
  if (given[""].size() < least) throw UsageError(fmt::format("{} is missing", placeholder));
  return given[""];
}

}  // namespace conform
