#pragma once

// Unwind rules for Go code, from the frame sizes that Go's runtime keeps for itself. They take the
// place of Go's .debug_frame, which tells neither where FP is saved nor where the stack changes.
// Go leaves a goroutine's stack for the thread's to call the vDSO, C code and parts of its runtime,
// and only FP leads back from there.

#include <vector>

#include "symbolizer/elf_image.h"
#include "symbolizer/unwind/call_frames.h"

namespace profd {

// Sorted. Empty for a file without Go's table.
std::vector<RuleRange> GoRules(const ElfImage& image);

}  // namespace profd
