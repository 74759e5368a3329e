#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "daemon/sources/library/channel_sink.h"
#include "daemon/sources/library/sample_estimator.h"
#include "preload/layout.h"

namespace profd {

// What the lanes of one channel have in common.
struct LaneContext {
  channel::Header& region;
  channel::Layout layout;
  ChannelSink& sink;
  SampleEstimator& estimator;
  bool counts_events = true;  // False in sampled mode, where the estimator does the counting.
  int64_t start_ns = 0;       // Times are kept between this and `now_ns`.
  int64_t now_ns = 0;
  size_t sites = 0;
  bool corrupt = false;
  absl::flat_hash_map<int32_t, ThreadKey> renamed;

  ThreadKey KeyOf(int32_t tid) const {
    const auto found = renamed.find(tid);
    return found == renamed.end() ? tid : found->second;
  }
};

// The reading end of one lane. It reads each word of the ring once, and trusts none.
class LaneReader {
 public:
  LaneReader(LaneContext& context, uint32_t index);

  // Notes how far the writer has got. Nothing beyond that is read until the next call.
  void Refresh();
  // Moves to the next event, and tells whether there is one.
  bool Seek() {
    if (position_ == end_) return false;
    first_word_ = WordAt(0);
    return IsEvent(first_word_) || SeekPastNotes();
  }
  // These two need a successful Seek. Take returns false if the event is malformed.
  uint32_t stamp() const { return channel::StampOf(first_word_); }
  bool Take(HeapEvent& event);

  int32_t tid() const { return tid_; }

  // Gives the space that was read back to the writer.
  void Release();
  // Passes the calls and bytes summed so far to the sink.
  void FlushCounts();

 private:
  struct Site {
    uint64_t calls = 0;
    uint64_t bytes = 0;
    StackId stack = 0;
  };

  static bool IsEvent(uint64_t word) {
    return channel::KindOf(word) >= channel::Record::kAllocate &&
           channel::KindOf(word) <= channel::Record::kThreadExit;
  }
  uint64_t WordAt(uint32_t offset) const {
    return ring_[(position_ + offset) & (space_.ring_words - 1)].load(std::memory_order_relaxed);
  }
  // A note is any record that is not an event.
  bool SeekPastNotes();
  bool ReadNote();
  bool ReadSite(uint64_t shape);
  bool ReadScriptStack(uint64_t shape);
  bool ReadScriptPart(uint64_t key);
  StackId CountAt(uint32_t site, uint64_t calls, uint64_t bytes);
  StackId CountWithoutSite(uint32_t site, uint64_t calls, uint64_t bytes);
  void CollectOverflow();
  bool Abandon();

  LaneContext& context_;
  channel::LaneHeader& header_;
  channel::LaneSpace space_;
  const std::atomic<uint64_t>* ring_;
  uint32_t position_ = 0;
  uint32_t end_ = 0;
  uint32_t released_ = 0;
  uint64_t first_word_ = 0;
  bool stalled_ = false;

  int32_t tid_ = 0;
  int64_t time_ns_;
  // The time as the library gave it. If it were clamped like time_ns_, it could fall before the
  // dlopen of a file that the stack runs through.
  int64_t site_time_ns_ = 0;
  uint32_t stack_bytes_ = 0;
  // The stack of the last site lies at the end, so that the outer frames stay in place.
  std::vector<uint64_t> last_frames_;
  size_t last_depth_ = 0;
  // For the next site.
  std::vector<uint32_t> stack_pointers_;
  std::vector<uint64_t> script_words_;
  bool is_script_broken_ = false;
  std::vector<Site> sites_;        // Site 1 comes first.
  std::vector<uint32_t> counted_;  // Indexes of the sites that have calls.
};

inline StackId LaneReader::CountAt(uint32_t site, uint64_t calls, uint64_t bytes) {
  const uint32_t index = site - 1;
  if (index >= sites_.size()) [[unlikely]]
    return CountWithoutSite(site, calls, bytes);
  Site& entry = sites_[index];
  if (context_.counts_events) {
    if (entry.calls == 0) [[unlikely]]
      counted_.push_back(index);
    entry.calls += calls;
    entry.bytes += bytes;
  }
  return entry.stack;
}

inline bool LaneReader::Take(HeapEvent& event) {
  using channel::Record;
  using Kind = HeapEvent::Kind;
  constexpr uint32_t kPrefetchWords = 96;
  static constexpr std::array kKinds = {
      Kind::kAllocate,      Kind::kReallocEnd, Kind::kFree,      Kind::kReallocBegin,
      Kind::kReallocFailed, Kind::kReallocEnd, Kind::kThreadExit};
  const Record record = channel::KindOf(first_word_);
  const bool allocates = record <= Record::kReallocEnd;
  const uint32_t words = allocates ? 3 : 2;
  if (end_ - position_ < words) [[unlikely]]
    return Abandon();
  __builtin_prefetch(&ring_[(position_ + kPrefetchWords) & (space_.ring_words - 1)]);

  event.address = record >= Record::kReallocFreed ? 0 : WordAt(1);
  event.size = allocates ? WordAt(2) : 0;
  event.time_ns = time_ns_ - context_.start_ns;
  event.stack = allocates ? CountAt(channel::ValueOf(first_word_), 1, event.size) : 0;
  event.tid = tid_;
  event.stack_bytes = stack_bytes_;
  event.kind = kKinds[static_cast<size_t>(record) - 1];
  position_ += words;
  return true;
}

}  // namespace profd
