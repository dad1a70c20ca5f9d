#include "cli/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "engine/support/messages.h"

namespace conform {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

void say(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void warn(std::string_view message) {
  std::fputs(fmt::format("conform-diff: {}\n", printable(message)).c_str(), stderr);
}

TerminalStyle output_style() {
  const int width = terminal_width(STDOUT_FILENO);
  if (width == 0) return {};
  return {.colour = environment("NO_COLOR").empty(), .width = width};
}

int terminal_width(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || environment("TERM") == "dumb") return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

const std::atomic<bool>* stop_on_interrupt() {
  static std::atomic<bool> stop = false;  // A handler has no other way to reach it.
  struct sigaction action {};
  action.sa_handler = [](int) { stop = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  return &stop;
}

}  // namespace conform
