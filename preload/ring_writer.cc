#include "preload/ring_writer.h"

#include <algorithm>

#include "common/clock.h"
#include "preload/objects.h"

namespace profd::preload {

// The first answer about a file takes as long as reading its table.
constexpr int64_t kAnswerPatienceNs = kSecond;

void RingWriter::Open(channel::Header* region, channel::Layout layout, uint32_t lane) {
  region_ = region;
  lane_ = &region->lanes[lane];
  space_ = layout.SpaceOf(lane);
  ring_ = channel::At<uint64_t>(region, space_.offset);
  mask_ = space_.ring_words - 1;
  head_ = limit_ = timed_head_ = 0;
  tick_ = ~uint32_t{0} - 1;

  uint32_t used = region->lanes_used.load();
  while (used <= lane && !region->lanes_used.compare_exchange_weak(used, lane + 1)) {
  }
}

void RingWriter::PutTime() {
  // While the daemon polls seldom, each event gets its own time, up to this many between polls.
  constexpr uint32_t kMaxTimesPerSleep = 500;
  const uint32_t tick = region_->tick.load(std::memory_order_relaxed);
  times_in_tick_ = tick / 2 == tick_ / 2 ? times_in_tick_ + 1 : 0;
  tick_ = times_in_tick_ < kMaxTimesPerSleep ? tick & ~uint32_t{1} : tick;
  timed_head_ = head_;
  Put(channel::FirstWord(channel::Record::kTime));
  Put(MonotonicNs());
}

bool RingWriter::WaitForRoom(uint32_t words) {
  if (lane_->stalled.load() != 0) return false;
  int64_t deadline = 0;
  while (channel::IsOwned(*region_)) {
    const uint32_t tail = lane_->tail.load();
    const uint32_t used = head_ - tail;
    if (used <= space_.ring_words - words) {
      limit_ = tail + space_.ring_words;
      return true;
    }
    const int64_t now = MonotonicNs();
    if (deadline == 0) deadline = now + PatienceNs(region_->heartbeat.load());
    if (now >= deadline) break;
    lane_->waiting.store(1);
    RingDoorbell();
    Wait(&lane_->tail, tail, 20 * kMillisecond);
  }
  limit_ = head_;
  lane_->stalled.store(1);
  return false;
}

void RingWriter::RingDoorbell() {
  if (region_->doorbell.exchange(1) == 0) Wake(&region_->doorbell);
}

std::optional<unwind_rule> RingWriter::AskForRule(uint64_t address) {
  // A daemon that still owes an answer is not waited for again.
  if (lane_->question.load() != 0 || lane_->stalled.load() != 0) return std::nullopt;
  const uint32_t answers = lane_->answers.load();
  lane_->question.store(address | unload_epoch.load() >> 32 << channel::kQuestionUnloadsShift);
  region_->asked.store(true);
  RingDoorbell();
  const int64_t deadline =
      MonotonicNs() + std::min(kAnswerPatienceNs, PatienceNs(region_->heartbeat.load()));
  while (lane_->question.load() != 0) {
    if (!channel::IsOwned(*region_) || MonotonicNs() > deadline) return std::nullopt;
    Wait(&lane_->answers, answers, 20 * kMillisecond);
  }
  return lane_->answer.load();
}

// An event after the end of the session was not wanted, so it does not count as lost.
void RingWriter::DropEvent() {
  if (channel::IsOwned(*region_)) region_->lost_events.fetch_add(1, std::memory_order_relaxed);
}

void RingWriter::DropAllocation(uint32_t site, uint64_t size) {
  if (!channel::IsOwned(*region_)) return;
  auto* overflow = channel::At<channel::Totals>(region_, space_.overflow_offset());
  Add(overflow[site < space_.overflow_sites() ? site : channel::kUnknownSite], size);
  lane_->stalled.store(1);
}

}  // namespace profd::preload
