#pragma once

#include "common/unique_fd.h"
#include "daemon/sources/kernel/kernel.h"
#include "daemon/sources/kernel/shared_pages.h"

namespace profd {

// The reading end of the BPF ring. Kernel describes the two calls.
class EventRing {
 public:
  explicit EventRing(int ring);

  int urgent_events() const { return wakeups_.get(); }
  void Read(const Kernel::EventVisitor& visit);

 private:
  UniqueFd wakeups_;
  SharedPages consumer_page_;
  SharedPages producer_pages_;
};

}  // namespace profd
