#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace profd {

// Whether a demangled name is an allocator function that returns a block. That covers the malloc
// family with any allocator's prefix, every global operator new, and Rust's shims.
bool IsAllocatorEntry(std::string_view name);

// The same for the functions that free a block.
bool IsDeallocatorEntry(std::string_view name);

// Whether the function is known only by its address. Like massif, --ignore-fn then judges its
// caller.
bool IsNameless(std::string_view name);

// Whether the glob matches a function's whole name, or its name without the parameters. A name
// always matches itself, whatever brackets and stars it holds.
bool MatchesFunctionGlob(const std::string& glob, std::string_view name);

// massif's --alloc-fn and --ignore-fn.
struct AllocationFilter {
  // The run of such functions at the leaf of an allocation's stack is cut off.
  bool Drops(std::string_view name) const;
  // The block is left out of every figure if this holds for the first function that is left.
  bool Ignores(std::string_view name) const;

  std::vector<std::string> alloc_fns;  // Both lists hold globs.
  std::vector<std::string> ignore_fns;
};

}  // namespace profd
