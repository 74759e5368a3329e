#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "client/commands/top/top_table.h"
#include "client/io/terminal.h"

namespace profd {

// What one screen of top shows. Its texts are untrusted.
struct TopContents {
  std::string title;
  std::vector<std::string> facts;  // Lines on RSS and on waits, since the start.
  std::vector<std::string> warnings;
  int64_t tracing_ns = 0;  // What profd's probes took in the table's span.
  int64_t idle_ns = 0;     // What idle threads waited in it.
  TopTable table;
  std::optional<TopTable> callers;  // Of the selected row.
  std::string places;               // Where that row has allocated, if its callers are shown.
};

// Draws top's screens, and keeps the scroll position between them.
class TopView {
 public:
  // Returns exactly `height` lines, with no final newline. The selection must be in range.
  std::string Render(const TopContents& contents, const TopSettings& settings,
                     const Terminal& terminal, size_t height);
  // How many rows the last screen had room for.
  size_t page() const { return page_; }

 private:
  size_t first_row_ = 0;
  size_t page_ = 1;
};

}  // namespace profd
