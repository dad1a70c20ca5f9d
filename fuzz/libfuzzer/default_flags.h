#pragma once

#include <array>
#include <string>
#include <vector>

namespace conform {

// For LLVMFuzzerInitialize. Inserts default flags before the user's, so that the user's take precedence.
// Inputs start at full length, because short inputs make short programs. The entropic schedule is off,
// because a program covers thousands of features and counting them would take most of the time.
inline void add_default_flags(int& argc, char**& argv) {
  static std::array<std::string, 4> defaults = {"-max_len=1024", "-len_control=0", "-entropic=0",
                                                "-print_funcs=0"};
  static std::vector<char*> words(argv, argv + argc + 1);
  for (std::string& flag : defaults) words.insert(words.begin() + 1, flag.data());
  argc = static_cast<int>(words.size()) - 1;
  argv = words.data();
}

}  // namespace conform
