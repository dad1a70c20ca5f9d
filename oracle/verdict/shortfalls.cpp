#include "oracle/verdict/shortfalls.h"

#include <fmt/core.h>

#include "engine/support/messages.h"

namespace conform {

std::optional<std::string> compared_too_few(std::int64_t compared, std::int64_t all, std::string_view noun) {
  if (2 * compared >= all) return std::nullopt;
  return fmt::format("only {} of {} could be compared, and half must be", compared, counted(all, noun));
}

}  // namespace conform
