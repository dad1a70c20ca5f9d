#pragma once

#include <filesystem>
#include <optional>
#include <string>

// Finds the interpreter and the corpus that belong to this installation.
namespace conform {

// $CONFORM_PYTHON; else the interpreter of the venv or conda environment that the binary is in; else python3.
std::string default_python();

// A normalized path, which is equal for two paths of the same interpreter.
std::filesystem::path interpreter_of(const std::filesystem::path& python);

// The corpus that was installed with the binary, with a folder for each dialect.
std::optional<std::filesystem::path> installed_corpus();

// The corpus of the checkout if the binary is in a checkout's build folder, or else the installed one.
std::optional<std::filesystem::path> own_corpus();

}  // namespace conform
