#pragma once

#include <cstdint>

namespace profd {

struct ResidentMemory {
  uint64_t heap = 0;   // In bytes, as is the next.
  uint64_t files = 0;  // Pages of mapped files.
};

// This process's, in about a microsecond. The first call opens a file, so it must come before the
// sandbox. Both figures are 0 without /proc.
ResidentMemory ReadResidentMemory();

}  // namespace profd
