#pragma once

// The library's hooks, and the functions that they stand in for.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "preload/known_functions.h"
#include "preload/objects.h"

namespace profd::preload {

// A hook with a name is exported, and passes calls on to the next definition. The others are given
// to the functions that the process turns out to have. The library must not export such names as
// mallocx, since programs take their presence as a sign of that allocator.
struct EntryPoint {
  Shape shape = Shape::kMalloc;
  const char* exported_name = nullptr;
};

inline constexpr auto kEntryPoints = [] {
  using enum Shape;
  std::array<EntryPoint, 303> table = {{{kMalloc, "malloc"},
                                        {kMalloc, "valloc"},
                                        {kMalloc, "pvalloc"},
                                        {kCalloc, "calloc"},
                                        {kRealloc, "realloc"},
                                        {kMemalign, "memalign"},
                                        {kMemalign, "aligned_alloc"},
                                        {kPosixMemalign, "posix_memalign"},
                                        {kFree, "free"},
                                        {kDlclose, "dlclose"},
                                        {kPrctl, "prctl"}}};
  auto* next = std::ranges::find(table, nullptr, &EntryPoint::exported_name);
  const auto add = [&](Shape shape, size_t count) {
    next = std::fill_n(next, count, EntryPoint{shape});
  };
  // Enough for glibc, jemalloc, tcmalloc and mimalloc in one process.
  add(kMalloc, 64);
  add(kCalloc, 12);
  add(kRealloc, 16);
  add(kReallocArray, 8);
  add(kMemalign, 16);
  add(kPosixMemalign, 8);
  add(kStrdup, 8);
  add(kFree, 64);
  for (const Shape shape : {kAlignedNew, kDlclose, kPrctl, kFindObject, kIterateObjects}) {
    add(shape, 1);
  }
  add(kUncounted, table.end() - next);
  return table;
}();

constexpr size_t ExportedIndex(std::string_view name) {
  size_t index = 0;
  while (kEntryPoints[index].exported_name != name) ++index;
  return index;
}

// Every argument of these functions is passed in a general register.
using Function = uint64_t (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

// By entry point, the function that its hook stands in for, and that function's name.
inline std::array<Function, kEntryPoints.size()> originals;
inline std::array<const char*, kEntryPoints.size()> original_names;

// The code of the allocators whose functions may call each other through hooks. glibc's do not.
inline std::array<AddressRange, channel::kMaxAllocators> allocator_code;

inline bool IsAllocatorCode(uintptr_t address) {
  return own_code.Contains(address) || std::ranges::any_of(allocator_code, [&](AddressRange code) {
           return code.Contains(address);
         });
}

// LeakSanitizer excuses the dynamic linker's blocks by their caller, so no frame of ours may come
// between the two. Empty unless a sanitizer is the allocator.
inline AddressRange excused_callers;

// Fills in the originals of the exported hooks. Allocates nothing.
void FindExportedOriginals();

// Redirects callers to the hooks that are not exported. Call while no object is being loaded by
// another thread, as in a constructor. Only an injection has a deadline.
void RedirectTo(std::span<const Function> hooks, const LoadedObject& c_library,
                std::optional<int64_t> deadline_ns = {});

// Call after dlclose, since the same allocator could be loaded there again, without hooks.
void ForgetUnloadedAllocators();

}  // namespace profd::preload
