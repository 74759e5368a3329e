#pragma once

// The steps by which new stacks get cheaper as a recording's memory runs out.

#include <cstdint>
#include <span>
#include <vector>

#include "daemon/model/stacks/frame.h"

namespace profd {

enum class StackDetail : uint8_t {
  kFull,
  // A frame that appears nearer the root is left out. Every function's own and inclusive figures
  // stay right.
  kFolded,
  kCut,   // After folding, only a few frames at each end are kept.
  kLeaf,  // Only the leaf is kept.
  kNone,  // No frame is kept.
  // Only the callee is known, because the ring was full. This is not caused by the budget.
  kCallersLost,
};

// Writes what `detail` keeps of a stack, with a marker wherever frames are left out. Both stacks
// begin at the root. Returns the detail of the result, which is higher if less had to go.
StackDetail Shorten(std::span<const Frame> stack, StackDetail detail, std::vector<Frame>& result);

}  // namespace profd
