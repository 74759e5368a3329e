#include "daemon/sources/kernel/event_pump.h"

#include <linux/bpf.h>
#include <poll.h>

#include <atomic>
#include <utility>

namespace profd {
namespace {

constexpr size_t kMaxQueuedWords = (size_t{128} << 20) / sizeof(uint64_t);
// Most events wake nobody; the ring holds far more than this long can bring.
constexpr int kPumpIntervalMs = 50;
constexpr std::chrono::milliseconds kPumpPause{1};

template <typename T>
std::atomic_ref<T> SharedWord(std::byte* address) {
  return std::atomic_ref(*reinterpret_cast<T*>(address));
}

}  // namespace

// The kernel maps the data twice in a row, so no event wraps around. Stacks are the longest.
EventPump::EventPump(int ring)
    : ring_(ring),
      consumer_page_(MapSharedPages(ring, 0, PROFD_PAGE_BYTES, PROT_READ | PROT_WRITE)),
      producer_pages_(MapSharedPages(ring, PROFD_PAGE_BYTES,
                                     PROFD_PAGE_BYTES + PROFD_RING_BYTES + 2 * sizeof(stack_event),
                                     PROT_READ)),
      thread_([this](const std::stop_token& stop) { Pump(stop); }) {}

bool EventPump::HasEvents() {
  const std::lock_guard lock(mutex_);
  return !queue_.empty();
}

void EventPump::Wait(std::chrono::milliseconds longest) {
  std::unique_lock lock(mutex_);
  queued_.wait_for(lock, longest, [this] { return !queue_.empty(); });
}

void EventPump::Drain(const std::function<void(const event_header&)>& visit) {
  std::unique_lock lock(mutex_);
  const uint64_t until = Produced();
  while (!MoveToQueue(until)) std::this_thread::sleep_for(std::chrono::microseconds(50));
  const std::vector<uint64_t> events = std::exchange(queue_, {});
  lock.unlock();
  for (size_t at = 0; at < events.size(); at += 1 + events[at]) {
    visit(*reinterpret_cast<const event_header*>(&events[at + 1]));
  }
}

void EventPump::Pump(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    pollfd ring{.fd = ring_, .events = POLLIN};
    const bool woken = poll(&ring, 1, kPumpIntervalMs) != 0;
    {
      const std::lock_guard lock(mutex_);
      if (queue_.size() < kMaxQueuedWords) MoveToQueue(Produced());
      if (!queue_.empty()) queued_.notify_one();
    }
    // A steady stream then comes in batches.
    if (woken) std::this_thread::sleep_for(kPumpPause);
  }
}

uint64_t EventPump::Produced() const { return SharedWord<uint64_t>(producer_pages_.get()).load(); }

bool EventPump::MoveToQueue(uint64_t until) {
  const auto consumed = SharedWord<uint64_t>(consumer_page_.get());
  uint64_t position = consumed.load();
  while (position < until) {
    std::byte* record = producer_pages_.get() + PROFD_PAGE_BYTES + position % PROFD_RING_BYTES;
    const uint32_t header = SharedWord<uint32_t>(record).load();
    if ((header & BPF_RINGBUF_BUSY_BIT) != 0) break;
    const size_t words = ((header & ~BPF_RINGBUF_DISCARD_BIT) + 7) / sizeof(uint64_t);
    if ((header & BPF_RINGBUF_DISCARD_BIT) == 0) {
      const auto* event = reinterpret_cast<const uint64_t*>(record + BPF_RINGBUF_HDR_SZ);
      queue_.push_back(words);
      queue_.insert(queue_.end(), event, event + words);
    }
    position += BPF_RINGBUF_HDR_SZ + words * sizeof(uint64_t);
  }
  consumed.store(position);
  return position >= until;
}

}  // namespace profd
