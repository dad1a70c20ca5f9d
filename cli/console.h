#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "reports/terminal.h"

namespace conform {

// Prints to standard output and flushes, so that results and warnings stay in order in a log. Throws
// std::system_error if the write fails.
void say(std::string_view text);

// "conform-diff: MESSAGE" on standard error.
void warn(std::string_view message);

// Colour and width to suit standard output.
TerminalStyle output_style();

// The width of the terminal behind the descriptor, or 0 if it is not a terminal or can't redraw a line.
int terminal_width(int descriptor);

// Installs signal handlers. The first SIGINT or SIGTERM sets the returned flag, and a second signal of the
// same kind ends the process.
const std::atomic<bool>* stop_on_interrupt();

}  // namespace conform
