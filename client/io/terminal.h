#pragma once

#include <string_view>

#include "client/report/view_options.h"

namespace profd {

// A terminal that understands escape sequences.
bool IsSmartTerminal(int fd);

// The width and colours that suit what is behind the descriptor.
Terminal TerminalOn(int fd);

// Writes to standard output or standard error, or throws.
void Print(int fd, std::string_view text);

// One line on standard error, under the program's name. The message may hold untrusted text.
void Tell(std::string_view message);

}  // namespace profd
