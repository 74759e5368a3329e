#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "daemon/base/memory_budget.h"
#include "daemon/model/heap/page_array.h"

namespace profd {

// Maps addresses other than 0 to 64-bit values, with linear probing. Each table has a secret hash
// key, so a target cannot choose addresses that collide.
//
// No call takes long. Slots are in hash order at any capacity, so the table grows by moving a few
// at a time from front to back, and the old pages are given back as the new ones are touched.
class AddressTable {
 public:
  explicit AddressTable(MemoryCharge charge);

  size_t size() const { return size_; }
  // Unless it is inlined early, GCC takes this for a function without effect and drops the call.
  [[gnu::always_inline]] void Prefetch(uint64_t address) const {
    const uint64_t hash = Hash(address);
    const Slot* home = SlotsFor(hash).Home(hash);
    __builtin_prefetch(home);
    __builtin_prefetch(home + 3);
  }

  // Must come before each Put. False if the table is full and the budget lets it grow no more.
  bool MakeRoom() { return size_ < attend_at_ || Attend(); }

  // Returns the value that the address had.
  std::optional<uint64_t> Put(uint64_t address, uint64_t value) {
    const uint64_t hash = Hash(address);
    Slot* slot = Probe(SlotsFor(hash).Home(hash), address);
    const Slot old = *slot;
    *slot = {address, value};
    if (old.address != 0) [[unlikely]]
      return old.value;
    ++size_;
    return std::nullopt;
  }

  std::optional<uint64_t> Take(uint64_t address) {
    const uint64_t hash = Hash(address);
    const Slots& slots = SlotsFor(hash);
    Slot* gap = Probe(slots.Home(hash), address);
    if (gap->address == 0) return std::nullopt;
    const uint64_t value = gap->value;
    // Later entries move back, so that no tombstone lengthens later searches.
    for (Slot* slot = gap + 1; slot->address != 0; ++slot) {
      if (slots.Home(Hash(slot->address)) > gap) continue;
      *gap = *slot;
      gap = slot;
    }
    gap->address = 0;
    --size_;
    return value;
  }

  // Calls `visit(address, value)` for the entries whose hashes are from `first` to `last`. An
  // address keeps its hash, so the table may change between one span and the next.
  void ForEach(uint64_t first, uint64_t last, const auto& visit) const {
    if (first <= last_moved_hash_)
      ForEachIn(slots_, first, std::min(last, last_moved_hash_), visit);
    if (last > last_moved_hash_)
      ForEachIn(old_, std::max(first, last_moved_hash_ + 1), last, visit);
  }

 private:
  struct Slot {
    uint64_t address;
    uint64_t value;
  };

  // A search does not wrap around. It runs on into a second half, which is all but untouched.
  struct Slots {
    Slots() = default;
    explicit Slots(size_t homes) : capacity(homes), array(2 * homes) {}
    Slot* Home(uint64_t hash) const { return &array[(__uint128_t{hash} * capacity) >> 64]; }

    size_t capacity = 0;
    PageArray<Slot> array;
  };

  uint64_t Hash(uint64_t address) const {
    const uint64_t hash = (address ^ key_) * 0x9e3779b97f4a7c15;
    return (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93;
  }

  const Slots& SlotsFor(uint64_t hash) const { return hash <= last_moved_hash_ ? slots_ : old_; }

  void ForEachIn(const Slots& slots, uint64_t first, uint64_t last, const auto& visit) const {
    const Slot* last_home = slots.Home(last);
    for (const Slot* slot = slots.Home(first); slot <= last_home || slot->address != 0; ++slot) {
      if (slot->address != 0 && Hash(slot->address) - first <= last - first)
        visit(slot->address, slot->value);
    }
  }

  // The slot with this address, or else the free one where it belongs.
  static Slot* Probe(Slot* slot, uint64_t address) {
    while (slot->address != address && slot->address != 0) ++slot;
    return slot;
  }

  [[gnu::noinline]] bool Attend();
  bool StartGrowing();
  void MoveSome();

  uint64_t key_;
  uint64_t last_moved_hash_ = UINT64_MAX;
  Slots slots_;
  Slots old_;         // Empty unless the table is growing.
  size_t moved_ = 0;  // How many of the old slots are done.
  size_t size_ = 0;
  size_t attend_at_ = 0;  // The size from which MakeRoom has work to do.
  uint32_t calls_until_retry_ = 0;
  MemoryCharge charge_;
};

}  // namespace profd
