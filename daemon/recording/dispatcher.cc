#include "daemon/recording/dispatcher.h"

#include <algorithm>

namespace profd {

void Dispatcher::ReadEvents() {
  kernel_.ReadEvents([this](const event_header& event, size_t bytes) {
    const auto router = std::ranges::find(routers_, event.recording, &EventRouter::number);
    if (router != routers_.end()) (*router)->Route(event, bytes);
  });
  for (EventRouter* router : routers_) router->StartUrgentWork();
}

// Counts are read before events, so that the stack of each count is already in the ring.
void Dispatcher::ReadEventsAndCounts() {
  const std::vector<CountHarvest::Gain> gains =
      harvest_.Collect(std::ranges::any_of(routers_, &EventRouter::counts_calls));
  ReadEvents();
  for (const CountHarvest::Gain& gain : gains) {
    for (EventRouter* router : routers_) {
      if (router->RouteCount(gain.key, gain.value)) break;
    }
  }
}

}  // namespace profd
