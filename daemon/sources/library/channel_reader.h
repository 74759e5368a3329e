#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "daemon/sources/library/channel_sink.h"
#include "daemon/sources/library/lane_reader.h"
#include "daemon/sources/library/sample_estimator.h"
#include "preload/channel.h"

namespace profd {

struct ChannelLosses {
  uint64_t events = 0;    // Missing from the ledger.
  uint32_t children = 0;  // Not recorded from their start.
  bool corrupt = false;   // The process overwrote the shared memory.
  // A function that the process has allocated with, and the library cannot count.
  std::optional<std::string> uncounted;
};

// Turns the lanes of one session into one ordered stream. The process may write anything into the
// region at any time: each call still ends, in time bounded by the region's size. Not thread-safe.
class ChannelReader {
 public:
  // Events are timed from `start_ns`.
  ChannelReader(channel::Header& region, channel::Layout layout, channel::Settings settings,
                int64_t start_ns, ChannelSink& sink);

  // Applies the events that were complete when the call began. Returns their number.
  size_t Poll();
  // Brings the sink's calls and bytes up to date. Call after Poll.
  void FlushCounts();
  ChannelLosses losses() const;

 private:
  struct Next {
    int32_t order;  // Of the lane's next event; negative if it belongs to this pass.
    LaneReader* lane;
    bool operator<(const Next& other) const { return order > other.order; }
  };

  // Takes the events whose order is below `end`.
  size_t Merge(uint32_t watermark, int32_t end);
  void Rename(const ChannelRename& rename);
  void Deliver();
  void Weigh();

  channel::Mode mode_;
  SampleEstimator estimator_;
  LaneContext context_;
  std::deque<LaneReader> lanes_;
  std::vector<LaneReader*> active_;
  std::vector<Next> queue_;
  std::vector<ChannelRename> later_renames_;  // They came after the last pass's watermark.
  std::vector<HeapEvent> batch_;
  size_t batch_size_ = 0;
  int64_t latest_ns_ = 0;
  uint64_t laneless_calls_ = 0;
  uint64_t laneless_bytes_ = 0;
};

}  // namespace profd
