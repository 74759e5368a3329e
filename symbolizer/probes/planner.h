#pragma once

#include <cstdint>
#include <optional>

#include "common/allocator.h"
#include "symbolizer/elf_file.h"
#include "symbolizer/probe_plan.h"

namespace profd {

// Looks at symbols only. kNone for a file with no malloc, even if it has an operator new.
Allocator DetectAllocator(ElfFile& file);

AllocatorPlan PlanAllocatorProbes(ElfFile& file);

// A point that each call of the function at `address` passes exactly once, with SP and FP as on
// entry. None if the function begins with a loop that has no single way out.
std::optional<EntryPoint> FindEntryPoint(ElfFile& file, uint64_t address);

}  // namespace profd
