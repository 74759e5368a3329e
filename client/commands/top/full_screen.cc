#include "client/commands/top/full_screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "client/io/terminal.h"

namespace profd {
namespace {

// These enter and leave the alternate screen, where the cursor and line wrapping are off.
constexpr const char* kEnterScreen = "\033[?1049h\033[?25l\033[?7l";
constexpr const char* kLeaveScreen = "\033[?7h\033[?25h\033[?1049l";
constexpr size_t kUsualHeight = 24;

}  // namespace

FullScreen::FullScreen() {
  tcgetattr(STDIN_FILENO, &original_);
  termios keys = original_;
  keys.c_lflag &= ~(ICANON | ECHO);
  keys.c_cc[VMIN] = 1;
  keys.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &keys);
  dprintf(STDOUT_FILENO, "%s", kEnterScreen);
}

FullScreen::~FullScreen() {
  tcsetattr(STDIN_FILENO, TCSANOW, &original_);
  dprintf(STDOUT_FILENO, "%s", kLeaveScreen);
}

size_t FullScreen::Height() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row
                                                                         : kUsualHeight;
}

void FullScreen::Show(std::string_view text) {
  // Each line is erased before it is drawn. Erasing afterwards would remove the last character of a
  // line that fills the width.
  std::string painted = "\033[H\033[K";
  for (const char character : text) {
    painted += character;
    if (character == '\n') painted += "\033[K";
  }
  Print(STDOUT_FILENO, painted);
}

}  // namespace profd
