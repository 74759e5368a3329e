#pragma once

#include <cstdint>
#include <vector>

#include "daemon/model/traced_process.h"

namespace profd {

// Turns one process's addresses into frames. It remembers the mappings that it has used, for as
// long as they are sure to be the right ones. For one thread at a time.
class FrameLocator {
 public:
  explicit FrameLocator(TracedProcess& traced) : traced_(traced) {}

  // Comes before the addresses of each stack. True if every address that was located before still
  // has the same frame.
  bool BeginStack(int64_t time, count_kind kind);

  // May wait for /proc and for a worker, if the address is in new code.
  Frame Locate(uint64_t address) {
    if (address - last_.start >= last_.size) last_ = RangeOf(address);
    Frame frame = last_.first;
    if (last_.has_offsets) frame.offset += address - last_.start;
    return frame;
  }

 private:
  struct Range {
    uint64_t start = 0;
    uint64_t size = 0;
    Frame first{};  // The frame at `start`.
    bool has_offsets = false;
  };

  Range RangeOf(uint64_t address);
  Range Describe(const Placement& placement);

  TracedProcess& traced_;
  int64_t time_ = 0;
  count_kind kind_ = COUNT_SAMPLES;
  Range last_;
  std::vector<Range> ranges_;  // In order.
  // The ranges hold for stacks of these times, until the address space is next edited.
  int64_t valid_from_ = 0;
  int64_t valid_until_ = 0;
  uint64_t edits_ = 0;
  int64_t fruitless_scan_at_ = 0;
};

}  // namespace profd
