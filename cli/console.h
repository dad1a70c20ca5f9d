#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "reports/terminal.h"

namespace conform {

// Results go to standard output at once, so that they stay in order with the warnings in a log. Throws
// std::system_error if they can't be written.
void say(std::string_view text);

// "conform-diff: MESSAGE" on standard error.
void warn(std::string_view message);

// Colour and width to suit standard output.
TerminalStyle output_style();

// Columns of the terminal behind the descriptor, or 0 if it is none or can't redraw a line.
int terminal_width(int descriptor);

// From now on the first SIGINT or SIGTERM sets the flag, and a second of the same ends the process.
const std::atomic<bool>* stop_on_interrupt();

}  // namespace conform
