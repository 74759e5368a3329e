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

// For allocator functions that are only a jump, as in musl, maps the jump's target to the
// function's mangled name.
std::map<uint64_t, std::string_view> FindAllocatorBodies(ElfFile& file);

// Finds a point that each call of the function at `address` passes exactly once, with SP and FP as
// on entry. Returns nothing if the function begins with a loop that has several exits.
std::optional<EntryPoint> FindEntryPoint(ElfFile& file, uint64_t address);

}  // namespace profd
