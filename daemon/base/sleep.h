#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <stop_token>

namespace profd {

// Returns false if a stop has been requested.
inline bool SleepUnlessStopped(const std::stop_token& stop, int64_t duration_ns) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::nanoseconds(duration_ns),
                                         [] { return false; });
  return !stop.stop_requested();
}

}  // namespace profd
