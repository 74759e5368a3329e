#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "profile/rows.h"

namespace profd {

// What decides the table's rows and figures.
struct TopQuery {
  RowKey rows;
  std::string metric;  // The metric to sort by; empty for the first column.
  bool inclusive = false;
  bool since_start = false;
  size_t limit = 0;  // The most rows; 0 for all.
};

// All that keys can change.
struct TopSettings {
  TopQuery query;
  int64_t selected = 0;  // A row's place. It may be out of range until the next screen is drawn.
  bool has_selection = false;
  bool shows_callers = false;
  bool shows_help = false;
  bool paused = false;
  bool quit = false;
};

// Applies what was typed, escape sequences included. `page` is the number of rows on the screen.
// Returns true if the query has changed.
bool PressKeys(std::string_view typed, size_t page, TopSettings& settings);

}  // namespace profd
