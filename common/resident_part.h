#pragma once

#include <array>
#include <cstdint>

namespace profd {

// The parts of RSS that have no stack.
enum class ResidentPart : uint8_t {
  kSlack,      // The allocator's, and in no live block.
  kAllocator,  // Its blocks and slack together, if blocks were not followed.
  kFiles,
  kSharedMemory,
  kThreadStacks,
  kBeforeAttach,
  kOwn,  // The in-process library's.
  kUnexplained,
  kOlderMappings,  // New pages of mappings from before the attach.
};

// The names of their frames; see common/spelling.h.
constexpr auto Spellings(ResidentPart) {
  return std::array{"[allocator slack]", "[allocator memory]", "[files]",
                    "[shared memory]",   "[thread stacks]",    "[before attach]",
                    "<profd>",           "[unexplained]",      "[growth of older mappings]"};
}

}  // namespace profd
