#pragma once

#include <vector>

#include "symbolizer/address_range.h"
#include "symbolizer/elf_image.h"
#include "unwind/frame_program.h"

namespace profd {

// What one walk through .eh_frame finds.
struct EhFrame {
  // The code that each entry claims to cover, which libdw does not tell. In the file's order, up to
  // the first damage.
  std::vector<FrameRange> ranges;
  // What many entries share. The first is for those that have no program.
  std::vector<FrameEntry> common_entries{1};
};

EhFrame ReadEhFrame(const ElfImage& image);
// These ranges have no program: libdw interprets .debug_frame.
std::vector<FrameRange> DebugFrameRanges(const ElfImage& image);

}  // namespace profd
