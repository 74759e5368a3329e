#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "symbolizer/address_range.h"
#include "symbolizer/dwarf/dwarf_view.h"
#include "unwind/frame_program.h"
#include "unwind/row.h"

namespace profd {

struct RuleRange {
  uint64_t start = 0;
  uint64_t end = 0;
  unwind_rule rule{};
};

inline bool SameRule(unwind_rule a, unwind_rule b) {
  return std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b);
}

// A file's call frame information: .eh_frame, and .debug_frame for the code that it leaves out.
class CallFrames {
 public:
  CallFrames(const ElfImage& image, const ElfImage* debug_image);

  // One for each entry: sorted, disjoint, not empty and within the file's code.
  const std::vector<FrameRange>& ranges() const { return ranges_; }
  // What FrameMachine needs to interpret one of those.
  FrameEntry EntryOf(const FrameRange& range) const;

  // The rule at an address, and how far it holds. UNWIND_NO_ROW outside the ranges.
  RuleRange RuleFrom(uint64_t address);
  // The same, for an address known to lie in `entry`.
  RuleRange RuleFrom(uint64_t address, const AddressRange& entry);

 private:
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame_;
  std::optional<DwarfView> debug_view_;
  Dwarf_CFI* debug_frame_ = nullptr;
  std::vector<FrameEntry> common_entries_;
  std::vector<FrameRange> ranges_;
  std::vector<FrameRange> debug_ranges_;
};

}  // namespace profd
