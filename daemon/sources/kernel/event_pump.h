#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "bpf/shared.h"
#include "daemon/sources/kernel/shared_pages.h"

namespace profd {

// Empties the BPF ring into a larger queue, on a thread of its own, so that events survive while
// their consumer is busy with an unwind table.
class EventPump {
 public:
  explicit EventPump(int ring);

  bool HasEvents();
  // Returns early if there are events.
  void Wait(std::chrono::milliseconds longest);

  // Visits, in order, every event begun before this call and not yet visited.
  void Drain(const std::function<void(const event_header&)>& visit);

 private:
  void Pump(const std::stop_token& stop);
  // Whether it reached `until`, or was stopped by an event that is still being written.
  bool MoveToQueue(uint64_t until);
  uint64_t Produced() const;

  int ring_;
  SharedPages consumer_page_;
  SharedPages producer_pages_;
  std::mutex mutex_;
  std::condition_variable queued_;
  std::vector<uint64_t> queue_;  // Each event's length in words, then the event.
  std::jthread thread_;
};

}  // namespace profd
