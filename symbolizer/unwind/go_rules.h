#pragma once

// Derives unwind rules for Go code from the frame sizes that Go's runtime keeps. They replace Go's
// .debug_frame, which says neither where FP is saved nor where the stack changes. Go switches from
// a goroutine's stack to the thread's to call the vDSO, C code and parts of its runtime, and only
// FP leads back.

#include <vector>

#include "symbolizer/elf_image.h"
#include "symbolizer/unwind/call_frames.h"

namespace profd {

// Sorted. Empty for a file without Go's table.
std::vector<RuleRange> GoRules(const ElfImage& image);

}  // namespace profd
