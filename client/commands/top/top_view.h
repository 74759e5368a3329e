#pragma once

#include <cstddef>
#include <string>

#include "client/report/view_options.h"
#include "profile/profile.h"

namespace profd {

// The settings that keys can change.
struct TopSettings {
  RowKey rows;
  std::string metric;  // The metric to sort by; empty for the first column.
  bool inclusive = false;
  size_t limit = 0;  // The most rows to show; 0 for as many as fit.
  bool since_start = false;
  bool paused = false;
  bool quit = false;
};

void PressKey(char key, TopSettings& settings);

// Renders the change between two readings of one recording, in exactly `height` lines with no final
// newline. `title` is untrusted.
std::string RenderTop(const Profile& earlier, const Profile& now, const std::string& title,
                      const TopSettings& settings, const Terminal& terminal, size_t height);

}  // namespace profd
