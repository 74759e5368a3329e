#include "daemon/sources/library/drain_requests.h"

#include "daemon/sources/library/waiting.h"

namespace profd {

void DrainRequests::Request() {
  std::unique_lock lock(mutex_);
  if (doorbell_ == nullptr) return;
  const uint64_t request = ++requested_;
  RingDoorbell(*doorbell_);
  progress_.wait(lock, [&] { return served_ >= request; });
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
  progress_.notify_all();
}

}  // namespace profd
