#pragma once

#include <array>
#include <string>
#include <vector>

namespace conform {

// For LLVMFuzzerInitialize: puts the flags that suit the generator before the user's, which so win. Short
// inputs make short programs, so they start at full length. A program covers thousands of features, and
// the entropic schedule would spend most of the time counting them.
inline void add_default_flags(int& argc, char**& argv) {
  static std::array<std::string, 4> defaults = {"-max_len=1024", "-len_control=0", "-entropic=0",
                                                "-print_funcs=0"};
  static std::vector<char*> words(argv, argv + argc + 1);
  for (std::string& flag : defaults) words.insert(words.begin() + 1, flag.data());
  argc = static_cast<int>(words.size()) - 1;
  argv = words.data();
}

}  // namespace conform
