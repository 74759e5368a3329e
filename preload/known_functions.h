#pragma once

// The allocator functions whose calls the library can count.

#include <array>
#include <cstdint>
#include <initializer_list>

namespace profd::preload {

// What a function's arguments and result mean. Further arguments are passed on untouched.
enum class Shape : uint8_t {
  kMalloc,         // (size)
  kCalloc,         // (count, size)
  kRealloc,        // (old, size)
  kReallocArray,   // (old, count, size)
  kMemalign,       // (alignment, size)
  kPosixMemalign,  // (&result, alignment, size)
  kStrdup,         // (text), returning a copy.
  kFree,           // (block)
  kUncounted,      // It may allocate, but its arguments are not known.
  kAlignedNew,     // (size), which the C++ runtime rounds up and passes to aligned_alloc.
  kDlclose,
  kPrctl,
  kFindObject,
  kIterateObjects,
};

struct KnownFunction {
  const char* name = nullptr;
  Shape shape = Shape::kMalloc;
  // In a C library, the others are wrappers that call these.
  bool basic = false;
};

inline constexpr auto kKnownFunctions = [] {
  std::array<KnownFunction, 144> table;
  size_t count = 0;
  bool basic = true;
  const auto add = [&](Shape shape, std::initializer_list<const char*> names) {
    for (const char* name : names) table[count++] = {name, shape, basic};
  };
  // clang-format off
  add(Shape::kMalloc, {
      "malloc", "valloc", "pvalloc", "__libc_malloc", "__libc_valloc", "__libc_pvalloc"});
  add(Shape::kCalloc, {"calloc", "__libc_calloc"});
  add(Shape::kRealloc, {"realloc", "__libc_realloc"});
  add(Shape::kMemalign, {"memalign", "aligned_alloc", "__libc_memalign"});
  add(Shape::kPosixMemalign, {"posix_memalign", "__posix_memalign"});
  add(Shape::kFree, {"free", "cfree", "__libc_free"});
  basic = false;
  add(Shape::kMalloc, {
      "_Znwm", "_ZnwmRKSt9nothrow_t", "_ZnwmSt11align_val_t", "_ZnwmSt11align_val_tRKSt9nothrow_t",
      "_Znam", "_ZnamRKSt9nothrow_t", "_ZnamSt11align_val_t", "_ZnamSt11align_val_tRKSt9nothrow_t",
      "mallocx", "je_malloc", "je_mallocx", "je_valloc",
      "tc_malloc", "tc_malloc_skip_new_handler", "tc_valloc", "tc_pvalloc",
      "tc_new", "tc_new_nothrow", "tc_new_aligned", "tc_new_aligned_nothrow",
      "tc_newarray", "tc_newarray_nothrow", "tc_newarray_aligned", "tc_newarray_aligned_nothrow",
      "mi_malloc", "mi_zalloc", "mi_malloc_small", "mi_zalloc_small", "mi_valloc", "mi_pvalloc",
      "mi_malloc_aligned", "mi_zalloc_aligned", "mi_malloc_aligned_at", "mi_zalloc_aligned_at",
      "mi_new", "mi_new_nothrow", "mi_new_aligned", "mi_new_aligned_nothrow"});
  add(Shape::kCalloc, {
      "je_calloc", "tc_calloc", "mi_calloc", "mi_mallocn", "mi_calloc_aligned", "mi_new_n"});
  add(Shape::kRealloc, {
      "rallocx", "je_realloc", "je_rallocx", "tc_realloc",
      "mi_realloc", "mi_rezalloc", "mi_realloc_aligned", "mi_rezalloc_aligned", "mi_new_realloc"});
  add(Shape::kReallocArray, {
      "reallocarray", "mi_reallocarray", "mi_reallocn", "mi_recalloc", "mi_new_reallocn"});
  add(Shape::kMemalign, {
      "je_memalign", "je_aligned_alloc", "tc_memalign", "mi_memalign", "mi_aligned_alloc"});
  add(Shape::kPosixMemalign, {"je_posix_memalign", "tc_posix_memalign", "mi_posix_memalign"});
  add(Shape::kStrdup, {"strdup", "strndup", "__strdup", "__strndup", "mi_strdup", "mi_strndup"});
  add(Shape::kFree, {
      "_ZdlPv", "_ZdlPvm", "_ZdlPvRKSt9nothrow_t", "_ZdlPvSt11align_val_t",
      "_ZdlPvmSt11align_val_t", "_ZdlPvSt11align_val_tRKSt9nothrow_t",
      "_ZdaPv", "_ZdaPvm", "_ZdaPvRKSt9nothrow_t", "_ZdaPvSt11align_val_t",
      "_ZdaPvmSt11align_val_t", "_ZdaPvSt11align_val_tRKSt9nothrow_t",
      "free_sized", "free_aligned_sized",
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

}  // namespace profd::preload
