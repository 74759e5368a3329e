#pragma once

// Unwind rules straight from the loaded objects' .eh_frame. The daemon's tables would come too late
// for a process's first allocations, and for those of a library's constructors.

#include <cstdint>
#include <optional>

#include "preload/objects.h"
#include "unwind/frame_program.h"

namespace profd::preload {

// The address of .eh_frame_hdr in the object that holds `address`, which is 0 if it has none.
// Nothing if no object holds it.
std::optional<uintptr_t> FindFrameIndex(uintptr_t address);

// The data is trusted as the C++ runtime trusts it.
std::optional<FrameEntry> FindFrameEntry(uintptr_t index, uintptr_t address);

}  // namespace profd::preload
