#pragma once

// Unwind rules straight from the loaded objects' .eh_frame. The daemon's tables would come too late
// for a process's first allocations, and for those of a library's constructors.

#include <cstdint>
#include <optional>

#include "preload/objects.h"
#include "unwind/frame_program.h"

namespace profd::preload {

// The data is trusted as the C++ runtime trusts it.
std::optional<FrameEntry> FindFrameEntry(uintptr_t address);

}  // namespace profd::preload
