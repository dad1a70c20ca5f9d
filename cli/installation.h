#pragma once

#include <filesystem>
#include <optional>
#include <string>

// What an installed binary finds beside itself.
namespace conform {

// $CONFORM_PYTHON; else the interpreter of the venv or conda environment that the binary is in; else python3.
std::string default_python();

// Equal for two paths of one interpreter.
std::filesystem::path interpreter_of(const std::filesystem::path& python);

// The corpus that was installed with the binary, with a folder for each dialect.
std::optional<std::filesystem::path> installed_corpus();

// That, or else the corpus of the checkout in whose build folder the binary is.
std::optional<std::filesystem::path> own_corpus();

}  // namespace conform
