#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "bpf/shared.h"
#include "daemon/base/memory_budget.h"

namespace profd {

// Events may be shorter than their types, and are aligned as their headers are.
template <typename Event>
const Event& EventAs(const event_header& header) {
  return *reinterpret_cast<const Event*>(&header);
}

// What a recording's full backlogs had no room for.
struct DroppedEvents {
  std::atomic<uint64_t> stack_pages = 0;
  std::atomic<uint64_t> stacks = 0;
  std::atomic<uint64_t> heap_events = 0;
  std::atomic<uint64_t> thread_events = 0;
};

// A run of one process's events, copied out of the kernel's ring.
class EventBatch {
 public:
  struct Visitor {
    std::function<void(const event_header&)> event;
    // Called where a copied stack was dropped. Copies reuse one ID, which must stop referring to
    // the previous copy.
    std::function<void()> gap;
    std::function<void(const count_key&, const count_value&)> count;
  };

  size_t bytes() const { return words_.size() * sizeof(uint64_t); }
  // The events and gaps in order, then the counts.
  void Visit(const Visitor& visitor) const;

 private:
  friend class EventBacklog;
  using KeyWords = std::array<uint64_t, sizeof(count_key) / sizeof(uint64_t)>;

  std::vector<uint64_t> words_;  // Each event's length in words, then the event. A gap's is 0.
  bool ends_in_gap_ = false;
  absl::flat_hash_map<KeyWords, amount> counts_;
  size_t charged_ = 0;
};

// Bounds the memory of the batches that wait for one process's handler. The pages of copied stacks
// go first, which leaves those stacks their leaves; then heap events; then stacks. Counts are never
// dropped, and nor are the events that begin or end a program. Not thread-safe.
class EventBacklog {
 public:
  // Some seconds of copies at 999 Hz, which is how long the largest unwind tables take.
  static constexpr size_t kMaxBytesForPages = size_t{64} << 20;
  static constexpr size_t kMaxBytesForHeapEvents = size_t{96} << 20;
  static constexpr size_t kMaxBytes = size_t{128} << 20;

  EventBacklog(std::shared_ptr<RecordingBudget> budget, DroppedEvents& dropped)
      : charge_(std::move(budget), MemoryAccount::kQueuedEvents), dropped_(dropped) {}

  size_t bytes() const { return charge_.bytes(); }

  // `batch` is the latest one.
  void Add(EventBatch& batch, const event_header& event, size_t bytes);
  void AddCount(EventBatch& batch, count_key key, const amount& gain);
  // Call it once the batch has been handled.
  void Release(const EventBatch& batch) { charge_.Remove(batch.charged_); }

 private:
  bool Admit(EventBatch& batch, size_t bytes, size_t limit);
  void Drop(EventBatch& batch, const event_header& event);

  MemoryCharge charge_;
  DroppedEvents& dropped_;
};

}  // namespace profd
