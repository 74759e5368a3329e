#include "daemon/sources/library/drain_requests.h"

#include <chrono>

#include "daemon/sources/library/waiting.h"

namespace profd {

bool DrainRequests::Request(int64_t patience_ns) {
  std::unique_lock lock(mutex_);
  if (doorbell_ == nullptr) return true;
  if (stuck_) return false;
  const uint64_t request = ++requested_;
  RingDoorbell(*doorbell_);
  stuck_ = !progress_.wait_for(lock, std::chrono::nanoseconds(patience_ns),
                               [&] { return served_ >= request; });
  return !stuck_;
}

DrainRequests::Session::Session(DrainRequests& requests, std::atomic<uint32_t>& doorbell)
    : requests_(requests) {
  const std::lock_guard lock(requests_.mutex_);
  requests_.doorbell_ = &doorbell;
}

DrainRequests::Session::~Session() {
  {
    const std::lock_guard lock(requests_.mutex_);
    requests_.doorbell_ = nullptr;
  }
  requests_.MarkServed(requests_.requested_.load());
}

void DrainRequests::MarkServed(uint64_t request) {
  const std::lock_guard lock(mutex_);
  served_ = request;
  stuck_ = false;
  progress_.notify_all();
}

}  // namespace profd
