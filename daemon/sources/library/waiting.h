#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <stop_token>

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

// Returns false if a stop has been requested.
inline bool SleepUnlessStopped(const std::stop_token& stop, int64_t duration_ns) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::nanoseconds(duration_ns),
                                         [] { return false; });
  return !stop.stop_requested();
}

// The value that tells the library that the daemon is working now.
inline int64_t Heartbeat() {
  return std::max(Now(channel::kHeartbeatClock) / kMillisecond, channel::kFirstHeartbeat);
}

}  // namespace profd
