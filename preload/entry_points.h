#pragma once

// The functions that the library interposes on.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "preload/objects.h"

namespace profd::preload {

// What a function's arguments and result mean. Further arguments are passed on untouched.
enum class Shape : uint8_t {
  kMalloc,         // (size)
  kCalloc,         // (count, size)
  kRealloc,        // (old, size)
  kReallocArray,   // (old, count, size)
  kMemalign,       // (alignment, size)
  kPosixMemalign,  // (&result, alignment, size)
  kFree,           // (block)
  kAlignedNew,     // (size), which the C++ runtime rounds up and passes to aligned_alloc.
  kDlclose,
  kPrctl,
};

// How calls come to a hook.
enum class Route : uint8_t {
  kExported,    // The library defines the name, and passes calls on to the next definition.
  kRedirected,  // From the first definition other than the library's own.
  // The library must not define these, since programs take their presence as a sign.
  kAllocatorOnly,  // Redirected if the allocator has the first definition, and is not glibc.
  kRuntimeOnly,    // Redirected if it has not.
};

struct EntryPoint {
  const char* name = nullptr;
  Shape shape = Shape::kMalloc;
  Route route = Route::kAllocatorOnly;
};

inline constexpr auto kEntryPoints = [] {
  std::array<EntryPoint, 150> table;
  size_t count = 0;
  const auto add = [&](Route route, Shape shape, std::initializer_list<const char*> names) {
    for (const char* name : names) table[count++] = {name, shape, route};
  };
  for (const Route route : {Route::kExported, Route::kRedirected}) {
    add(route, Shape::kMalloc, {"malloc", "valloc", "pvalloc"});
    add(route, Shape::kCalloc, {"calloc"});
    add(route, Shape::kRealloc, {"realloc"});
    add(route, Shape::kMemalign, {"memalign", "aligned_alloc"});
    add(route, Shape::kPosixMemalign, {"posix_memalign"});
    add(route, Shape::kFree, {"free"});
    add(route, Shape::kDlclose, {"dlclose"});
    add(route, Shape::kPrctl, {"prctl"});
  }
  constexpr Route kOwn = Route::kAllocatorOnly;
  // clang-format off
  add(Route::kRuntimeOnly, Shape::kAlignedNew, {"_ZnwmSt11align_val_t"});
  add(kOwn, Shape::kMalloc, {
      "_Znwm", "_ZnwmRKSt9nothrow_t", "_ZnwmSt11align_val_t", "_ZnwmSt11align_val_tRKSt9nothrow_t",
      "_Znam", "_ZnamRKSt9nothrow_t", "_ZnamSt11align_val_t", "_ZnamSt11align_val_tRKSt9nothrow_t",
      "__libc_malloc", "mallocx", "je_malloc", "je_mallocx", "je_valloc",
      "tc_malloc", "tc_malloc_skip_new_handler", "tc_valloc", "tc_pvalloc",
      "tc_new", "tc_new_nothrow", "tc_new_aligned", "tc_new_aligned_nothrow",
      "tc_newarray", "tc_newarray_nothrow", "tc_newarray_aligned", "tc_newarray_aligned_nothrow",
      "mi_malloc", "mi_zalloc", "mi_malloc_small", "mi_zalloc_small", "mi_valloc", "mi_pvalloc",
      "mi_malloc_aligned", "mi_zalloc_aligned", "mi_malloc_aligned_at", "mi_zalloc_aligned_at",
      "mi_new", "mi_new_nothrow", "mi_new_aligned", "mi_new_aligned_nothrow"});
  add(kOwn, Shape::kCalloc, {
      "__libc_calloc", "je_calloc", "tc_calloc",
      "mi_calloc", "mi_mallocn", "mi_calloc_aligned", "mi_new_n"});
  add(kOwn, Shape::kRealloc, {
      "__libc_realloc", "rallocx", "je_realloc", "je_rallocx", "tc_realloc",
      "mi_realloc", "mi_rezalloc", "mi_realloc_aligned", "mi_rezalloc_aligned", "mi_new_realloc"});
  add(kOwn, Shape::kReallocArray, {
      "reallocarray", "mi_reallocarray", "mi_reallocn", "mi_recalloc", "mi_new_reallocn"});
  add(kOwn, Shape::kMemalign, {
      "__libc_memalign", "je_memalign", "je_aligned_alloc", "tc_memalign",
      "mi_memalign", "mi_aligned_alloc"});
  add(kOwn, Shape::kPosixMemalign, {"je_posix_memalign", "tc_posix_memalign", "mi_posix_memalign"});
  add(kOwn, Shape::kFree, {
      "_ZdlPv", "_ZdlPvm", "_ZdlPvRKSt9nothrow_t", "_ZdlPvSt11align_val_t",
      "_ZdlPvmSt11align_val_t", "_ZdlPvSt11align_val_tRKSt9nothrow_t",
      "_ZdaPv", "_ZdaPvm", "_ZdaPvRKSt9nothrow_t", "_ZdaPvSt11align_val_t",
      "_ZdaPvmSt11align_val_t", "_ZdaPvSt11align_val_tRKSt9nothrow_t",
      "__libc_free", "cfree", "free_sized", "free_aligned_sized",
      "dallocx", "sdallocx", "je_free", "je_dallocx", "je_sdallocx",
      "tc_free", "tc_cfree", "tc_free_sized",
      "tc_delete", "tc_delete_sized", "tc_delete_nothrow", "tc_delete_aligned",
      "tc_delete_sized_aligned", "tc_delete_aligned_nothrow",
      "tc_deletearray", "tc_deletearray_sized", "tc_deletearray_nothrow", "tc_deletearray_aligned",
      "tc_deletearray_sized_aligned", "tc_deletearray_aligned_nothrow",
      "mi_free", "mi_cfree", "mi_free_size", "mi_free_aligned", "mi_free_size_aligned"});
  // clang-format on
  return table;
}();

constexpr size_t ExportedIndex(std::string_view name) {
  size_t index = 0;
  while (kEntryPoints[index].name != name) ++index;
  return index;
}

// Every argument of these functions is passed in a general register.
using Function = uint64_t (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

// By entry point, the function that its hook stands in for.
inline std::array<Function, kEntryPoints.size()> originals;

// The allocator's code, if one of its functions may call another through a hook. glibc's do not.
inline AddressRange allocator_code;

// Fills in the above, and `libc`. Allocates nothing.
void FindOriginals();

// Leads callers to the hooks that are not exported. Call while no object is being loaded by
// another thread, as in a constructor.
void RedirectTo(std::span<const Function> hooks);

}  // namespace profd::preload
