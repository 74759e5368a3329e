#pragma once

// Unwind rules straight from the loaded objects' .eh_frame. The daemon's tables would come too late
// for a process's first allocations, and for those of a library's constructors.

#include <cstdint>
#include <optional>

#include "preload/objects.h"
#include "unwind/row.h"

namespace profd::preload {

// One function's entry, with what it takes from the entry common to many.
struct FrameEntry {
  uintptr_t function = 0;
  AddressRange common_program;
  AddressRange program;
  uint64_t code_alignment = 0;
  int64_t data_alignment = 0;
  uint8_t pointer_encoding = 0;
  bool is_signal_frame = false;
};

std::optional<FrameEntry> FindFrameEntry(uintptr_t address);

// Runs the entry's programs as far as `address`.
unwind_rule RuleAt(const FrameEntry& entry, uintptr_t address);

}  // namespace profd::preload
