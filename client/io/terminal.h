#pragma once

#include <cstddef>
#include <string_view>

namespace profd {

struct Terminal {
  size_t width = 100;
  bool color = false;
};

// A terminal that understands escape sequences.
bool IsSmartTerminal(int fd);

// Returns the width and colour setting to use for output to this descriptor.
Terminal TerminalOn(int fd);

// Writes to standard output or standard error, or throws.
void Print(int fd, std::string_view text);

// Prints one line on standard error, prefixed with the program's name. The message may hold
// untrusted text.
void Tell(std::string_view message);

}  // namespace profd
