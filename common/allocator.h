#pragma once

#include <cstdint>

namespace profd {

// The malloc implementation that an object contains. Saved profiles hold these numbers.
enum class Allocator : uint8_t {
  kNone = 0,
  kGlibc = 1,
  kMusl = 2,
  kJemalloc = 3,
  kTcmalloc = 4,
  kMimalloc = 5,
  kOther = 6,
};

}  // namespace profd
