#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdint>

#include "common/clock.h"
#include "preload/channel.h"

namespace profd {

// std::atomic's own wait and notify do not work between processes.
inline void FutexWake(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX);
}

inline void FutexWait(std::atomic<uint32_t>& word, uint32_t expected, int64_t timeout_ns) {
  const timespec timeout{timeout_ns / kSecond, timeout_ns % kSecond};
  syscall(SYS_futex, &word, FUTEX_WAIT, expected, &timeout);
}

inline void RingDoorbell(std::atomic<uint32_t>& doorbell) {
  doorbell.store(1);
  FutexWake(doorbell);
}

// The value that tells the library that the daemon is working now.
inline int64_t Heartbeat() {
  return std::max(Now(channel::kHeartbeatClock) / kMillisecond, channel::kFirstHeartbeat);
}

}  // namespace profd
