#pragma once

#include <absl/hash/hash.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace profd {

inline uint64_t PairKey(uint32_t first, uint32_t second) { return uint64_t{first} << 32 | second; }

// A hash table from 64-bit keys to IDs, for millions of lookups that miss the processor's cache. A
// lookup touches one cache line, where Abseil's tables touch two, and can be fetched ahead.
class IdMap {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  void Prefetch(uint64_t key) const { __builtin_prefetch(&slots_[HomeOf(key)]); }

  uint32_t Find(uint64_t key) const { return slots_[PlaceOf(key)].id; }

  // Returns the key's ID, which is `id` if the key is new.
  uint32_t Add(uint64_t key, uint32_t id) {
    Slot& slot = slots_[PlaceOf(key)];
    if (slot.id != kAbsent) return slot.id;
    slot = {key, id};
    if (++size_ > slots_.size() / 4 * 3) Grow();
    return id;
  }

 private:
  struct [[gnu::packed]] Slot {
    uint64_t key = 0;
    uint32_t id = kAbsent;
  };

  static constexpr int kFirstBits = 4;

  // With the hash's top bits, growing keeps the slots in order and so reads and writes in sequence.
  size_t HomeOf(uint64_t key) const { return absl::HashOf(key) * 0x9e3779b97f4a7c15 >> shift_; }

  size_t PlaceOf(uint64_t key) const {
    size_t place = HomeOf(key);
    while (slots_[place].id != kAbsent && slots_[place].key != key) place = (place + 1) & mask_;
    return place;
  }

  [[gnu::noinline]] void Grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    mask_ = slots_.size() - 1;
    --shift_;
    for (const Slot& slot : old) {
      if (slot.id != kAbsent) slots_[PlaceOf(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << kFirstBits);
  size_t mask_ = slots_.size() - 1;
  size_t shift_ = 64 - kFirstBits;
  size_t size_ = 0;
};

}  // namespace profd
