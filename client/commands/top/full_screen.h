#pragma once

#include <termios.h>

#include <cstddef>
#include <string_view>

namespace profd {

// While it lives, the terminal shows its alternate screen and hands over keys unechoed.
class FullScreen {
 public:
  FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen();

  static size_t Height();
  // Replaces what is shown, without flicker. The lines must be no more than Height().
  static void Show(std::string_view text);

 private:
  termios original_{};
};

}  // namespace profd
