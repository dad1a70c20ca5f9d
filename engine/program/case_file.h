#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/program/program.h"
#include "engine/support/error.h"

namespace conform {

// The newest format. A case is written in the oldest format that can express it.
inline constexpr int kCaseFormat = 2;

// Both return a verified case or throw CaseError. `origin` names the source of the text in error messages.
Case parse_case(std::string_view text, std::string_view origin);
Case read_case(const std::filesystem::path& path);

std::string print_case(const Case& program);

}  // namespace conform
