#pragma once

// Allocators have functions whose arguments profd does not know, and add more with each release.
// Both heap sources watch for calls to those, so that a report can say that it missed allocations.

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace profd {

// Whether an allocator's function of this name may make a block, or resize one.
constexpr bool MayAllocate(std::string_view name) {
  const auto contains = [&](std::string_view part) {
    return name.find(part) != std::string_view::npos;
  };
  const auto contains_any = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, contains);
  };
  if (name.ends_with("xallocx") || contains("smallocx")) return true;
  if (!name.starts_with("mi_") && !name.starts_with("tc_")) return false;
  return contains_any({"alloc", "_new", "dup", "expand", "realpath"}) &&
         !contains_any({"size", "stats", "nallocx", "heap_new", "subproc_new", "new_handler",
                        "new_mode", "allocator", "allocation", "tc_malloc_"});
}

}  // namespace profd
