#pragma once

#include <cstdint>
#include <ctime>

namespace profd {

inline constexpr int64_t kMillisecond = 1'000'000;
inline constexpr int64_t kSecond = 1'000'000'000;

// Returns nanoseconds, or 0 if the clock cannot be read. The default is the clock that BPF programs
// use.
inline int64_t Now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace profd
