#include "client/io/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "client/io/output_file.h"
#include "profile/text.h"

namespace profd {
namespace {

std::string_view EnvironmentValue(const char* name) {
  const char* value = getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

bool IsSmartTerminal(int fd) { return isatty(fd) != 0 && EnvironmentValue("TERM") != "dumb"; }

Terminal TerminalOn(int fd) {
  Terminal terminal{.color = IsSmartTerminal(fd) && EnvironmentValue("NO_COLOR").empty()};
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) terminal.width = size.ws_col;
  return terminal;
}

void Print(int fd, std::string_view text) {
  WriteAll(fd, text, fd == STDOUT_FILENO ? "to standard output" : "to standard error");
}

void Tell(std::string_view message) {
  fprintf(stderr, "profctl: %s\n", Printable(message).c_str());
}

}  // namespace profd
