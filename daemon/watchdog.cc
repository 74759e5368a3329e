#include "daemon/watchdog.h"

#include <systemd/sd-daemon.h>

#include <condition_variable>
#include <mutex>
#include <utility>

namespace profd {

std::jthread FeedWatchdog(std::function<int64_t()> progress) {
  uint64_t limit_us = 0;
  if (sd_watchdog_enabled(/*unset_environment=*/0, &limit_us) <= 0) return {};
  // Check often, so that one slow step can use nearly the whole time limit.
  const std::chrono::microseconds interval(limit_us / 10);
  return std::jthread([progress = std::move(progress), interval](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    for (int64_t seen = 0; !stop.stop_requested();) {
      const int64_t now = progress();
      if (std::exchange(seen, now) != now) sd_notify(0, "WATCHDOG=1");
      std::condition_variable_any().wait_for(lock, stop, interval, [] { return false; });
    }
  });
}

}  // namespace profd
