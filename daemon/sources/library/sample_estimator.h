#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "daemon/sources/library/channel_sink.h"

namespace profd {

// Shares the exact totals of sampled mode among the stacks. A sample stands for itself, which is
// certain, and for the allocations like it that were not sampled, which is an estimate. Only the
// estimates are scaled to fit the totals, so large blocks, which are always sampled, stay exact.
class SampleEstimator {
 public:
  explicit SampleEstimator(uint64_t sample_bytes) : sample_bytes_(sample_bytes) {}

  // Returns the number of allocations that the sample stands for.
  double Add(int32_t tid, StackId stack, uint64_t size);
  // Makes the counts in `sink` add up to these totals.
  void Settle(uint64_t calls, uint64_t bytes, ChannelSink& sink);

 private:
  struct Share {
    uint64_t seen = 0;  // Of the samples themselves.
    double unseen = 0;  // Estimated, for the allocations that were not sampled.
    uint64_t told = 0;  // What the sink has so far.
  };
  struct Shares {
    Share calls;
    Share bytes;
  };
  class Divider;

  uint64_t sample_bytes_;
  std::map<std::pair<int32_t, StackId>, Shares> shares_;
  Shares all_;  // Here `told` is what no sample could account for.
};

}  // namespace profd
