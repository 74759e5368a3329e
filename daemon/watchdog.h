#pragma once

#include <cstdint>
#include <functional>
#include <thread>

namespace profd {

// Feeds systemd's watchdog, if there is one, for as long as `progress` keeps changing.
std::jthread FeedWatchdog(std::function<int64_t()> progress);

}  // namespace profd
