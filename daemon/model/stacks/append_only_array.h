#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <type_traits>

namespace profd {

// An array whose items never move or change. Writers need a lock among themselves. Any thread may
// read, with no lock, the items whose indexes it has been told, so a report needs no copy.
template <typename T>
class AppendOnlyArray {
 public:
  uint32_t size() const { return size_.load(std::memory_order_acquire); }

  const T& operator[](uint32_t index) const {
    const uint64_t place = uint64_t{index} + kFirstSize;
    return segments_[SegmentOf(place)][place - std::bit_floor(place)];
  }

  // Returns the item's index.
  uint32_t Append(T item) {
    const uint32_t index = size_.load(std::memory_order_relaxed);
    const uint64_t place = uint64_t{index} + kFirstSize;
    auto& segment = segments_[SegmentOf(place)];
    // Left uninitialized, so that a segment's pages take memory only as they are filled.
    if (!segment) segment = std::make_unique_for_overwrite<T[]>(place);
    segment[place - std::bit_floor(place)] = std::move(item);
    size_.store(index + 1, std::memory_order_release);
    return index;
  }

 private:
  static_assert(std::is_trivially_default_constructible_v<T> || !std::is_trivially_copyable_v<T>,
                "a default value would touch every page of a new segment");
  static constexpr uint64_t kFirstSize = 64;

  static size_t SegmentOf(uint64_t place) { return std::bit_width(place / kFirstSize) - 1; }

  // Each is twice as long as the one before.
  std::array<std::unique_ptr<T[]>, 27> segments_;
  std::atomic<uint32_t> size_ = 0;
};

}  // namespace profd
