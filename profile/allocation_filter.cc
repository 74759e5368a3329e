#include "profile/allocation_filter.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>

#include "profile/function_name.h"

namespace profd {
namespace {

constexpr std::string_view kEntryPrefixes =
    "(?:(?:__GI_)?__libc_|__GI_|__|je_|_rjem_|_rjem_je_|tc_|mi_)?";
constexpr std::string_view kRustShimPrefixes =
    R"re((?:__rustc(?:\[\w+\])?::)?__(?:rust|rdl|rg)_)re";

bool MatchesAnyGlob(const std::vector<std::string>& globs, std::string_view name) {
  return std::ranges::any_of(
      globs, [&](const std::string& glob) { return MatchesFunctionGlob(glob, name); });
}

}  // namespace

bool IsAllocatorEntry(std::string_view name) {
  // Placement new allocates nothing, so a second parameter of void* is not accepted.
  static const RE2 entries(
      std::string(kEntryPrefixes) +
      "(?:malloc|calloc|realloc|reallocarray|memalign|posix_memalign|aligned_alloc|valloc|pvalloc|"
      "mallocx|rallocx|xallocx)(?:@.*)?|"
      "(?:tc|mi)_new\\w*|mi_(?:heap_)?(?:m|z|c|re|rez|rec)alloc\\w*|"
      "operator new(?:\\[\\])?(?:\\(unsigned (?:long|int)(?:, std::.*)?\\))?|" +
      std::string(kRustShimPrefixes) + "(?:alloc|alloc_zeroed|realloc)");
  return RE2::FullMatch({name.data(), name.size()}, entries);
}

bool IsDeallocatorEntry(std::string_view name) {
  static const RE2 entries(std::string(kEntryPrefixes) +
                           "(?:free|cfree|free_sized|free_aligned_sized|dallocx|sdallocx)(?:@.*)?|"
                           "tc_delete\\w*|mi_free\\w*|operator delete(?:\\[\\])?(?:\\(.*\\))?|" +
                           std::string(kRustShimPrefixes) + "dealloc");
  return RE2::FullMatch({name.data(), name.size()}, entries);
}

bool IsNameless(std::string_view name) {
  static const RE2 nameless(R"re(\[unknown\]|.*\+0x[0-9a-f]+)re");
  return RE2::FullMatch({name.data(), name.size()}, nameless);
}

bool MatchesFunctionGlob(const std::string& glob, std::string_view name) {
  const auto matches = [&](std::string_view text) {
    return text == glob || fnmatch(glob.c_str(), std::string(text).c_str(), 0) == 0;
  };
  const FunctionName parts = SplitFunctionName(name);
  if (matches(parts.qualified) || matches(parts.signature)) return true;
  // `std::*` must not match a function only because it returns a std::string.
  return (glob.starts_with('*') || glob.find(' ') != std::string::npos) && matches(name);
}

bool AllocationFilter::Drops(std::string_view name) const {
  return IsAllocatorEntry(name) || MatchesAnyGlob(alloc_fns, name);
}

bool AllocationFilter::Ignores(std::string_view name) const {
  return MatchesAnyGlob(ignore_fns, name);
}

}  // namespace profd
