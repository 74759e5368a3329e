#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <utility>

#include "common/error.h"

namespace profd {

// An array that starts as zero bytes, in pages of its own. Only the pages that are written take
// memory, growing copies nothing, and what is freed goes straight back to the kernel.
template <typename T>
class PageArray {
 public:
  PageArray() = default;
  explicit PageArray(size_t size) { Grow(size); }
  PageArray(PageArray&& other) noexcept { *this = std::move(other); }
  PageArray& operator=(PageArray&& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~PageArray() {
    if (items_ != nullptr) munmap(items_, size_ * sizeof(T));
  }

  size_t size() const { return size_; }
  T& operator[](size_t index) const { return items_[index]; }

  void Grow(size_t size) {
    const size_t bytes = size * sizeof(T);
    void* memory = items_ != nullptr ? mremap(items_, size_ * sizeof(T), bytes, MREMAP_MAYMOVE)
                                     : mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) ThrowErrno("no memory for the heap ledger");
    if (bytes >= 4 * kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
    items_ = static_cast<T*>(memory);
    size_ = size;
  }

  // The items before `end` are no longer needed. Those before `from` were discarded already.
  void Discard(size_t from, size_t end) {
    const auto whole = [](size_t index) { return index * sizeof(T) / kHugePage * kHugePage; };
    if (whole(from) == whole(end)) return;
    madvise(reinterpret_cast<char*>(items_) + whole(from), whole(end) - whole(from), MADV_DONTNEED);
  }

 private:
  static constexpr size_t kHugePage = size_t{2} << 20;

  T* items_ = nullptr;
  size_t size_ = 0;
};

}  // namespace profd
