#include "preload/sampling.h"

#include <bit>

namespace profd::preload {
namespace {

__extension__ using Wide = unsigned __int128;

constexpr int kFractionBits = 32;

// SplitMix64.
uint64_t NextRandom(uint64_t& state) {
  uint64_t value = state += 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

// -log2(fraction / 2^64) in fixed point. Floating point would need libm, and would disturb the
// program's exception flags.
uint64_t NegativeLog2(uint64_t fraction) {
  const int zeros = std::countl_zero(fraction);
  uint64_t mantissa = fraction << zeros;
  uint64_t result = uint64_t{zeros + 1U} << kFractionBits;
  for (int bit = kFractionBits - 1; bit >= 0; --bit) {
    mantissa = (Wide{mantissa} * mantissa) >> 64;
    const uint64_t carried = mantissa >> 63;
    result -= carried << bit;
    mantissa <<= 1 - carried;
  }
  return result;
}

}  // namespace

int64_t DrawSampleDistance(uint64_t& random, uint64_t mean) {
  constexpr uint64_t kLn2 = 0xb17217f8;
  const Wide log = (Wide{NegativeLog2(NextRandom(random) | 1)} * kLn2) >> kFractionBits;
  return static_cast<int64_t>((log * mean) >> kFractionBits);
}

BlockSet::Bucket& BlockSet::BucketOf(uint64_t block, channel::Layout layout) {
  const size_t count = std::bit_floor((layout.block_set_bytes() - sizeof(*this)) / sizeof(Bucket));
  return reinterpret_cast<Bucket*>(this + 1)[IndexOf(Scramble(block), count)];
}

bool BlockSet::Insert(uint64_t block, channel::Layout layout) {
  for (std::atomic<uint64_t>& slot : BucketOf(block, layout)) {
    uint64_t empty = 0;
    if (slot.load() != 0 || !slot.compare_exchange_strong(empty, block)) continue;
    filter_[FilterIndex(block)].fetch_add(1);
    return true;
  }
  return false;
}

bool BlockSet::Erase(uint64_t block, channel::Layout layout) {
  for (std::atomic<uint64_t>& slot : BucketOf(block, layout)) {
    if (slot.load(std::memory_order_relaxed) != block) continue;
    slot.store(0);
    filter_[FilterIndex(block)].fetch_sub(1);
    return true;
  }
  return false;
}

}  // namespace profd::preload
