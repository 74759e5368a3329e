#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "common/allocator.h"
#include "symbolizer/elf_file.h"
#include "symbolizer/probe_plan.h"

namespace profd {

// Looks at symbols only. kNone for a file with no malloc, even if it has an operator new.
Allocator DetectAllocator(ElfFile& file);

AllocatorPlan PlanAllocatorProbes(ElfFile& file);

// Where the allocator functions that are only a jump, like musl's, lead; with their mangled names.
std::map<uint64_t, std::string_view> FindAllocatorBodies(ElfFile& file);

// A point that each call of the function at `address` passes exactly once, with SP and FP as on
// entry. None if the function begins with a loop that has no single way out.
std::optional<EntryPoint> FindEntryPoint(ElfFile& file, uint64_t address);

}  // namespace profd
