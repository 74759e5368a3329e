#include "daemon/model/heap/block_table.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "common/error.h"

namespace profd {
namespace {

static_assert(sizeof(LiveBlock) == 24);

constexpr size_t kFirstSlots = 128;  // Within one page.
constexpr size_t kCachedSlots = size_t{1} << 14;
constexpr size_t kSparseSlots = size_t{1} << 20;
constexpr size_t kSlotsPerRelease = size_t{1} << 18;  // A whole number of huge pages.

// Collisions cost time, so a table is kept sparse until its memory matters.
size_t MostBlocks(size_t slots) {
  if (slots <= kCachedSlots) return slots / 10;
  return slots <= kSparseSlots ? slots / 4 : slots * 7 / 10;
}

}  // namespace

BlockTable::BlockTable() : key_(uint64_t{arc4random()} << 32 | arc4random()) {
  MapSlots(kFirstSlots);
}

BlockTable::~BlockTable() { munmap(slots_, capacity_ * sizeof(LiveBlock)); }

void BlockTable::Clear() {
  const std::span old(slots_, capacity_);
  MapSlots(kFirstSlots);
  size_ = 0;
  munmap(old.data(), old.size_bytes());
}

void BlockTable::MapSlots(size_t capacity) {
  const size_t bytes = capacity * sizeof(LiveBlock);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) ThrowErrno("no memory for the table of live heap blocks");
  if (capacity >= kSlotsPerRelease) madvise(memory, bytes, MADV_HUGEPAGE);
  slots_ = static_cast<LiveBlock*>(memory);
  capacity_ = capacity;
  grow_at_ = MostBlocks(capacity);
}

// Both tables are in hash order, so the new one's pages are touched from front to back while the
// old one's are given back: the two are never resident together.
void BlockTable::Grow() {
  const std::span old(slots_, capacity_);
  MapSlots(capacity_ < kSparseSlots ? capacity_ * 2 : capacity_ * 3 / 2);
  for (size_t start = 0; start < old.size(); start += kSlotsPerRelease) {
    const std::span part = old.subspan(start, std::min(kSlotsPerRelease, old.size() - start));
    for (const LiveBlock& block : part) {
      if (block.address != 0) slots_[Probe(block.address)] = block;
    }
    munmap(part.data(), part.size_bytes());
  }
}

}  // namespace profd
