#pragma once

#include <optional>
#include <string>

#include "oracle/verdict/status.h"
#include "oracle/verdict/verdict.h"

// What --json prints for one case. Each is a whole line.
namespace conform {

std::string run_line(const std::string& path, const std::string& target, const Case& program,
                     const Judgement& judgement, std::optional<Status> status);

std::string compare_line(const std::string& path, const TargetInfo& old_build, const Judgement& before,
                         const TargetInfo& new_build, const Judgement& after);

std::string eval_line(const std::string& path, const Case& program, const Reference& reference);

// For a file that `eval` could not read.
std::string eval_error_line(const std::string& path, const std::string& message);

}  // namespace conform
