#pragma once

#include <cstddef>
#include <string>

#include "client/report/view_options.h"
#include "profile/profile.h"

namespace profd {

// What the keys have chosen.
struct TopSettings {
  RowKey rows;
  std::string metric;  // To sort by; empty for the first column.
  bool inclusive = false;
  size_t limit = 0;  // Rows; 0 for as many as fit.
  bool since_start = false;
  bool paused = false;
  bool quit = false;
};

void PressKey(char key, TopSettings& settings);

// Exactly `height` lines on what happened between two readings of one recording, with no newline
// after the last. `title` is untrusted.
std::string RenderTop(const Profile& earlier, const Profile& now, const std::string& title,
                      const TopSettings& settings, const Terminal& terminal, size_t height);

}  // namespace profd
