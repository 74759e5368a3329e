#include "daemon/model/heap/address_table.h"

#include <cstdlib>
#include <utility>

namespace profd {
namespace {

constexpr size_t kFirstSlots = 128;  // Both halves are within one page.
constexpr size_t kCachedSlots = size_t{1} << 14;
constexpr size_t kSparseSlots = size_t{1} << 20;
// The number of slots moved for each new entry. With fewer, the old table would fill up before the
// move ends.
constexpr size_t kSlotsPerStep = 32;
constexpr uint32_t kCallsPerRetry = 4096;

// Collisions cost time, so a table is kept sparse until its memory matters.
size_t SizeToGrowAt(size_t slots) {
  if (slots <= kCachedSlots) return slots / 10;
  return slots <= kSparseSlots ? slots / 4 : slots / 10 * 8;
}

}  // namespace

AddressTable::AddressTable(MemoryCharge charge)
    : key_(uint64_t{arc4random()} << 32 | arc4random()),
      slots_(kFirstSlots),
      attend_at_(SizeToGrowAt(kFirstSlots)),
      charge_(std::move(charge)) {
  charge_.Set(kFirstSlots * sizeof(Slot));
}

bool AddressTable::Attend() {
  if (old_.capacity == 0 && !StartGrowing()) return size_ < slots_.capacity / 8 * 7;
  MoveSome();
  return true;
}

bool AddressTable::StartGrowing() {
  if (calls_until_retry_ > 0) {
    --calls_until_retry_;
    return false;
  }
  const size_t now = slots_.capacity;
  for (const size_t capacity : {now < kSparseSlots ? now * 2 : now / 2 * 3, now / 8 * 9}) {
    if (!charge_.TrySet(capacity * sizeof(Slot))) continue;
    old_ = std::exchange(slots_, Slots(capacity));
    moved_ = 0;
    attend_at_ = 0;
    return true;
  }
  calls_until_retry_ = kCallsPerRetry;
  return false;
}

// It stops only at a free slot, so the entries that remain are those whose home is beyond it.
void AddressTable::MoveSome() {
  const size_t from = moved_;
  for (; moved_ < old_.array.size(); ++moved_) {
    const Slot& slot = old_.array[moved_];
    if (slot.address != 0) {
      *Probe(slots_.Home(Hash(slot.address)), slot.address) = slot;
    } else if (moved_ >= from + kSlotsPerStep) {
      break;
    }
  }
  if (moved_ < old_.capacity) {
    last_moved_hash_ = ((__uint128_t{moved_} << 64) - 1) / old_.capacity;
    old_.array.Discard(from, moved_);
    return;
  }
  old_ = {};
  last_moved_hash_ = UINT64_MAX;
  attend_at_ = SizeToGrowAt(slots_.capacity);
}

}  // namespace profd
