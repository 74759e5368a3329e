#pragma once

#include <cstdint>
#include <vector>

#include "daemon/model/resident/page_set.h"

namespace profd {

// The resident pages of one private mapping that has no file.
struct AnonymousArea {
  enum class Use : uint8_t { kUnknown, kBreak, kFirstStack, kGlobals };

  PageSet pages;
  Use use = Use::kUnknown;
  uint64_t stack_end = 0;  // If a thread's stack begins where the area does.
};

// What the kernel says of a process's RSS at one moment. The sums are in bytes.
struct PageScan {
  uint64_t rss = 0;
  uint64_t files = 0;  // With the private copies of their pages.
  uint64_t shared = 0;
  uint64_t own = 0;                  // The in-process library's code and shared memory.
  std::vector<AnonymousArea> areas;  // By address, as is the next.
  // Shared mappings and those of files, if their growth is followed. They are in the sums above.
  std::vector<PageSet> other_areas;
};

}  // namespace profd
