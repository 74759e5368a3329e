#pragma once

#include <vector>

#include "symbolizer/address_range.h"
#include "symbolizer/elf_image.h"
#include "unwind/frame_program.h"

namespace profd {

// The code that each frame description entry claims to cover, which libdw does not tell. In the
// file's order, up to the first damage.
std::vector<AddressRange> EhFrameRanges(const ElfImage& image);
std::vector<AddressRange> DebugFrameRanges(const ElfImage& image);

// One for each of the sorted ranges, and an empty one where .eh_frame has none.
std::vector<FrameEntry> EhFrameEntries(const ElfImage& image,
                                       const std::vector<AddressRange>& ranges);

}  // namespace profd
