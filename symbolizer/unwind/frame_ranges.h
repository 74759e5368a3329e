#pragma once

#include <vector>

#include "symbolizer/address_range.h"
#include "symbolizer/elf_image.h"
#include "unwind/frame_program.h"

namespace profd {

// What one walk through .eh_frame finds.
struct EhFrame {
  // The code range of each entry, which libdw does not expose. They are in the file's order, and
  // stop at the first damaged entry.
  std::vector<FrameRange> ranges;
  // The common information entries (CIEs). The first is for ranges that have no program.
  std::vector<FrameEntry> common_entries{1};
};

EhFrame ReadEhFrame(const ElfImage& image);
// These ranges have no program: libdw interprets .debug_frame.
std::vector<FrameRange> DebugFrameRanges(const ElfImage& image);

}  // namespace profd
