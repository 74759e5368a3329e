#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace profd {

struct AddressRange {
  uint64_t start = 0;
  uint64_t end = 0;
};

// The code that one frame description entry covers.
struct FrameRange : AddressRange {
  const uint8_t* program = nullptr;  // Its call frame instructions, if they are in .eh_frame.
  uint32_t program_bytes = 0;
  uint32_t common = 0;  // An index into EhFrame::common_entries.
};

// In a list sorted by `start`, the last range that starts at or before the address, or null.
template <typename Range>
const Range* LastRangeFrom(const std::vector<Range>& ranges, uint64_t address) {
  const auto next = std::upper_bound(ranges.begin(), ranges.end(), address,
                                     [](uint64_t a, const Range& b) { return a < b.start; });
  return next == ranges.begin() ? nullptr : &*(next - 1);
}

// Likewise, but only if it holds the address.
template <typename Range>
const Range* FindRange(const std::vector<Range>& ranges, uint64_t address) {
  const Range* range = LastRangeFrom(ranges, address);
  return range && address < range->end ? range : nullptr;
}

template <typename Range>
void SortByStart(std::vector<Range>& ranges) {
  const auto earlier = [](const Range& a, const Range& b) { return a.start < b.start; };
  if (std::is_sorted(ranges.begin(), ranges.end(), earlier)) return;
  std::stable_sort(ranges.begin(), ranges.end(), earlier);
}

}  // namespace profd
