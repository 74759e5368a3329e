#include "daemon/watchdog.h"

#include <systemd/sd-daemon.h>

#include <utility>

#include "daemon/base/sleep.h"

namespace profd {

std::jthread FeedWatchdog(std::function<int64_t()> progress) {
  uint64_t limit_us = 0;
  if (sd_watchdog_enabled(/*unset_environment=*/0, &limit_us) <= 0) return {};
  // Check often, so that one slow step can use nearly the whole time limit.
  const auto interval_ns = static_cast<int64_t>(limit_us * 1000 / 10);
  return std::jthread([progress = std::move(progress), interval_ns](const std::stop_token& stop) {
    for (int64_t seen = 0; !stop.stop_requested();) {
      const int64_t now = progress();
      if (std::exchange(seen, now) != now) sd_notify(0, "WATCHDOG=1");
      SleepUnlessStopped(stop, interval_ns);
    }
  });
}

}  // namespace profd
