#pragma once

#include <array>
#include <cstdint>

namespace profd {

// Why a thread is off the CPU.
enum class WaitCause : uint8_t {
  kLock,
  kDisk,
  kNetwork,  // Sockets and pipes.
  kSleep,
  kRunQueue,  // It waits for a CPU.
  kIdle,      // It waits for work: condition variables, epoll, poll, accept, joins.
  kOther,
  kGlobalLock,  // Python's GIL.
};

// See common/spelling.h.
constexpr auto Spellings(WaitCause) {
  return std::array{"lock", "disk", "network", "sleep", "cpu", "idle", "other", "gil"};
}

}  // namespace profd
