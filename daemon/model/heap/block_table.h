#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace profd {

struct LiveBlock {
  static constexpr uint64_t kMaxSize = (uint64_t{1} << 42) - 1;
  static constexpr uint32_t kTidMask = (1U << 22) - 1;  // Linux has no higher thread IDs.
  static constexpr uint32_t kIgnored = UINT32_MAX;

  uint64_t address;  // Never 0.
  uint64_t size : 42;
  uint64_t tid : 22;
  uint32_t stack;    // Or kIgnored.
  uint32_t padding;  // What massif's allocator would give beyond `size`.
};

// Live blocks by address, with linear probing. Each table has a secret hash key, so a target
// cannot choose addresses that collide. A large table costs at most 52 bytes a block, also while
// it grows.
class BlockTable {
 public:
  BlockTable();
  BlockTable(const BlockTable&) = delete;
  BlockTable& operator=(const BlockTable&) = delete;
  ~BlockTable();

  size_t size() const { return size_; }
  // Unless it is inlined early, GCC takes this for a function without effect and drops the call.
  [[gnu::always_inline]] void Prefetch(uint64_t address) const {
    const LiveBlock* home = &slots_[Home(address)];
    __builtin_prefetch(home);
    __builtin_prefetch(home + 2);
  }

  // Returns the block that was at the same address.
  std::optional<LiveBlock> Put(const LiveBlock& block) {
    if (size_ == grow_at_) [[unlikely]]
      Grow();
    LiveBlock& slot = slots_[Probe(block.address)];
    std::optional<LiveBlock> displaced;
    if (slot.address != 0) [[unlikely]] {
      displaced = slot;
    } else {
      ++size_;
    }
    slot = block;
    return displaced;
  }

  std::optional<LiveBlock> Take(uint64_t address) {
    const size_t index = Probe(address);
    if (slots_[index].address == 0) return std::nullopt;
    const LiveBlock block = slots_[index];
    CloseGap(index);
    --size_;
    return block;
  }

  // Forgets every block and gives the memory back.
  void Clear();

 private:
  // Rises with the hash, whatever the capacity: Grow relies on that.
  size_t Home(uint64_t address) const {
    uint64_t hash = (address ^ key_) * 0x9e3779b97f4a7c15;
    hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93;
    return static_cast<size_t>((__uint128_t{hash} * capacity_) >> 64);
  }

  size_t Next(size_t index) const { return index + 1 == capacity_ ? 0 : index + 1; }
  size_t Distance(size_t from, size_t to) const { return to - from + (to < from ? capacity_ : 0); }

  // The slot with this address, or else the free one where it belongs.
  size_t Probe(uint64_t address) const {
    size_t index = Home(address);
    while (slots_[index].address != address && slots_[index].address != 0) index = Next(index);
    return index;
  }

  // Moves later blocks back, so that no tombstone lengthens later searches.
  void CloseGap(size_t gap) {
    for (size_t index = Next(gap); slots_[index].address != 0; index = Next(index)) {
      if (Distance(Home(slots_[index].address), index) < Distance(gap, index)) continue;
      slots_[gap] = slots_[index];
      gap = index;
    }
    slots_[gap].address = 0;
  }

  void MapSlots(size_t capacity);
  [[gnu::noinline]] void Grow();

  uint64_t key_;
  LiveBlock* slots_ = nullptr;
  size_t capacity_ = 0;
  size_t size_ = 0;
  size_t grow_at_ = 0;
};

}  // namespace profd
