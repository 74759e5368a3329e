#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "daemon/model/heap/address_table.h"

namespace profd {

struct LiveBlock {
  static constexpr uint64_t kMaxSize = (uint64_t{1} << 42) - 1;
  static constexpr uint32_t kShortThreadNumbers = 1024;
  static constexpr uint32_t kIgnored = (1U << 24) - 1;

  uint64_t address = 0;  // Never 0.
  uint64_t size = 0;
  uint32_t thread = 0;   // Unique among the live threads, and short if they are few.
  uint32_t stack = 0;    // Or kIgnored, which is the highest.
  uint32_t padding = 0;  // What massif's allocator would give beyond `size`.
  uint16_t born = 0;     // See BirthCode.
};

// Live blocks by address. Nearly all take one 16-byte slot. One that is large, has shrunk in place,
// or is from a thread past the first 1,024 that live at once, is kept in a list beside the table,
// and its slot has its index.
class BlockTable {
 public:
  BlockTable(uint32_t alignment, const std::shared_ptr<RecordingBudget>& budget)
      : alignment_(alignment),
        table_({budget, MemoryAccount::kLiveBlocks}),
        list_charge_(budget, MemoryAccount::kLiveBlocks) {}

  size_t size() const { return table_.size(); }
  [[gnu::always_inline]] void Prefetch(uint64_t address) const { table_.Prefetch(address); }
  uint32_t UsualPadding(uint64_t size) const { return -size & (alignment_ - 1); }

  // Must come before each Put. False if the budget has no room for the block.
  bool MakeRoom(const LiveBlock& block) {
    return table_.MakeRoom() && (FitsSlot(block) || first_free_ != kNone || ExtendList());
  }

  // Returns the block that was at the same address.
  std::optional<LiveBlock> Put(const LiveBlock& block) {
    return Unpack(block.address, table_.Put(block.address, Pack(block)));
  }
  std::optional<LiveBlock> Take(uint64_t address) { return Unpack(address, table_.Take(address)); }

  // Calls `visit(block)` for one span of hashes; see AddressTable.
  void ForEach(uint64_t first, uint64_t last, const auto& visit) const {
    table_.ForEach(first, last,
                   [&](uint64_t address, uint64_t value) { visit(Peek(address, value)); });
  }

 private:
  // From the top, a slot has this flag, 17 bits of size, 12 of birth, 10 of thread and 24 of stack.
  static constexpr uint64_t kListed = uint64_t{1} << 63;
  static constexpr int kSizeShift = 46;
  static constexpr int kBornShift = 34;
  static constexpr int kThreadShift = 24;
  static constexpr uint32_t kThreadMask = LiveBlock::kShortThreadNumbers - 1;
  static constexpr uint32_t kBornMask = (1U << (kSizeShift - kBornShift)) - 1;
  static constexpr uint64_t kNone = UINT64_MAX;

  bool FitsSlot(const LiveBlock& block) const {
    return block.size < kListed >> kSizeShift && block.thread <= kThreadMask &&
           block.padding == UsualPadding(block.size);
  }

  uint64_t Pack(const LiveBlock& block) {
    if (FitsSlot(block)) [[likely]] {
      return block.size << kSizeShift | uint64_t{block.born} << kBornShift |
             uint64_t{block.thread} << kThreadShift | block.stack;
    }
    const uint64_t index = first_free_;
    first_free_ = list_[index].address;
    list_[index] = block;
    return kListed | index;
  }

  LiveBlock Peek(uint64_t address, uint64_t value) const {
    if ((value & kListed) != 0) [[unlikely]]
      return list_[value & ~kListed];
    const uint64_t size = value >> kSizeShift;
    return {address,
            size,
            static_cast<uint32_t>(value >> kThreadShift) & kThreadMask,
            static_cast<uint32_t>(value) & LiveBlock::kIgnored,
            UsualPadding(size),
            static_cast<uint16_t>(value >> kBornShift & kBornMask)};
  }

  std::optional<LiveBlock> Unpack(uint64_t address, std::optional<uint64_t> value) {
    if (!value) return std::nullopt;
    const LiveBlock block = Peek(address, *value);
    if ((*value & kListed) == 0) [[likely]]
      return block;
    const uint64_t index = *value & ~kListed;
    list_[index].address = first_free_;
    first_free_ = index;
    return block;
  }

  [[gnu::noinline]] bool ExtendList() {
    if (!list_charge_.TryAdd(sizeof(LiveBlock))) return false;
    first_free_ = list_.size();
    list_.push_back({.address = kNone});
    return true;
  }

  uint32_t alignment_;
  AddressTable table_;
  std::deque<LiveBlock> list_;  // A free entry's address is the index of the next free one.
  uint64_t first_free_ = kNone;
  MemoryCharge list_charge_;
};

}  // namespace profd
