#pragma once

#include <termios.h>

#include <cstddef>
#include <string_view>

namespace profd {

// While this object exists, the terminal shows its alternate screen and passes on keys without
// echoing them.
class FullScreen {
 public:
  FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen();

  static size_t Height();
  // Replaces the screen's contents without flicker. The text must have at most Height() lines.
  static void Show(std::string_view text);

 private:
  termios original_{};
};

}  // namespace profd
