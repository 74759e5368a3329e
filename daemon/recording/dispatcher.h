#pragma once

#include <vector>

#include "daemon/recording/event_router.h"
#include "daemon/sources/kernel/count_harvest.h"

namespace profd {

// Reads what the kernel has for all recordings, and gives each its own part. It belongs to the
// loop, and never waits.
class Dispatcher {
 public:
  explicit Dispatcher(Kernel& kernel) : kernel_(kernel) {}

  bool is_idle() const { return routers_.empty(); }
  void Add(EventRouter& router) { routers_.push_back(&router); }
  void Remove(EventRouter& router) { std::erase(routers_, &router); }

  void ReadEvents();
  // Also reads the map of counts, which costs more.
  void ReadEventsAndCounts();

 private:
  Kernel& kernel_;
  CountHarvest harvest_{kernel_};
  std::vector<EventRouter*> routers_;
};

}  // namespace profd
