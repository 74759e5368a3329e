#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "preload/layout.h"
#include "preload/walker.h"

namespace profd::preload {

// The bytes until the next sample: exponential, so that no pattern of allocations can hide from
// it. Advances `random`.
int64_t DrawSampleDistance(uint64_t& random, uint64_t mean);

// The sampled blocks that are live, so that only their frees are recorded. Lock-free.
class BlockSet {
 public:
  // It lies in a session's shared memory, where the buckets follow it.
  static BlockSet* In(channel::Header* region, channel::Layout layout) {
    return channel::At<BlockSet>(region, layout.block_set_offset());
  }

  // Nearly every free stops here.
  bool MayHold(uint64_t block) const {
    return filter_[FilterIndex(block)].load(std::memory_order_relaxed) != 0;
  }
  // False if the set is too full.
  bool Insert(uint64_t block, channel::Layout layout);
  bool Erase(uint64_t block, channel::Layout layout);

 private:
  static constexpr size_t kFilterSize = size_t{1} << 15;
  using Bucket = std::array<std::atomic<uint64_t>, 16>;

  // Neighbouring blocks share an entry, so that a run of frees touches few cache lines.
  static size_t FilterIndex(uint64_t block) {
    return ((block >> 10) ^ (block >> 25)) % kFilterSize;
  }
  Bucket& BucketOf(uint64_t block, channel::Layout layout);

  std::array<std::atomic<uint16_t>, kFilterSize> filter_;
};

}  // namespace profd::preload
