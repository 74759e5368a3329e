#include "profile/allocators.h"

#include <re2/re2.h>

#include <array>

#include "profile/allocation_filter.h"
#include "profile/text.h"

namespace profd {
namespace {

// The patterns that identify one allocator. Each contains its own anchors.
struct AllocatorSigns {
  Allocator allocator;
  std::string_view group;
  RE2 function;
  RE2 source;
  RE2 library;  // Matches the library's file name.
  bool library_holds_more;
};

const std::array<AllocatorSigns, 5>& KnownAllocators() {
  static const std::array<AllocatorSigns, 5> known{{
      {Allocator::kGlibc, "glibc-malloc",
       "^(_int_(malloc|free\\w*|realloc|memalign)|_mid_memalign|malloc_consolidate|sysmalloc|"
       "unlink_chunk|munmap_chunk|__GI___libc_(malloc|free|realloc))$",
       "(^|/)malloc/(malloc|arena|morecore)\\.c$", R"re(^libc(\.so\.6|-2\.\d+\.so)$)re", true},
      {Allocator::kMusl, "musl-malloc",
       "^(__libc_malloc_impl|__malloc_alloc_meta|nontrivial_free)$",
       "(^|/)src/malloc/(mallocng|oldmalloc)/", "^(ld-musl-|libc\\.musl-)", true},
      {Allocator::kJemalloc, "jemalloc",
       "^(_rjem_|je_(\\w*allocx?|free|posix_memalign|(malloc|free|arena|tcache|extent|large|edata|"
       "emap|rtree|tsd|pa|pac|bin|eset|decay|te)_\\w+)$)",
       "(^|/)(jemalloc(-\\d[^/]*)?/src/|include/jemalloc/internal/|src/jemalloc(_cpp)?\\.c(pp)?$)",
       "^libjemalloc[-.]", false},
      {Allocator::kTcmalloc, "tcmalloc",
       "^(tcmalloc::|tc_(malloc|calloc|realloc|memalign|posix_memalign|free|free_sized|"
       "(new|delete)(array)?(_sized|_aligned|_nothrow)*)$)",
       R"re((^|/)(gperftools(-\d[^/]*)?/src/|tcmalloc/(internal/|tcmalloc\.cc$)|src/tcmalloc\.cc$))re",
       "^libtcmalloc[-_.]", false},
      {Allocator::kMimalloc, "mimalloc",
       "^_?mi_((heap_)?(m|z|c|re)alloc(_\\w+)?|free(_generic\\w*|_size\\w*|_block\\w*)?|"
       "new(_aligned|_nothrow)*|(page|segment)_\\w+)$",
       "(^|/)mimalloc(-\\d[^/]*)?/(src|include)/", "^libmimalloc[-.]", false},
  }};
  return known;
}

const AllocatorSigns* FindSigns(const RE2 AllocatorSigns::*sign, std::string_view text) {
  for (const AllocatorSigns& signs : KnownAllocators()) {
    if (RE2::PartialMatch({text.data(), text.size()}, signs.*sign)) return &signs;
  }
  return nullptr;
}

}  // namespace

std::vector<Allocator> FindAllocatorFunctions(const Profile& profile) {
  std::vector<const AllocatorSigns*> files;
  std::vector<const AllocatorSigns*> libraries;
  // By ObjectId, the allocator that a plain `malloc` in that object belongs to.
  std::vector<Allocator> contained;
  files.reserve(profile.files.size());
  for (const std::string& file : profile.files) {
    files.push_back(FindSigns(&AllocatorSigns::source, file));
  }
  for (const Object& object : profile.objects) {
    const AllocatorSigns* signs = FindSigns(&AllocatorSigns::library, BaseName(object.path));
    libraries.push_back(signs != nullptr && !signs->library_holds_more ? signs : nullptr);
    contained.push_back(signs != nullptr ? signs->allocator : object.allocator);
  }

  std::vector<Allocator> result(profile.functions.size());
  for (FunctionId id = 0; id < result.size(); ++id) {
    const Function& function = profile.functions[id];
    const AllocatorSigns* signs = libraries[function.object];
    if (signs == nullptr) signs = files[function.file];
    if (signs == nullptr) signs = FindSigns(&AllocatorSigns::function, function.name);
    if (signs == nullptr) continue;
    result[id] = signs->allocator;
    if (contained[function.object] == Allocator::kNone) contained[function.object] = result[id];
  }
  for (FunctionId id = 0; id < result.size(); ++id) {
    const Function& function = profile.functions[id];
    const Allocator allocator = contained[function.object];
    if (result[id] != Allocator::kNone || AllocatorGroupName(allocator).empty()) continue;
    if (IsAllocatorEntry(function.name) || IsDeallocatorEntry(function.name))
      result[id] = allocator;
  }
  return result;
}

std::string_view AllocatorGroupName(Allocator allocator) {
  for (const AllocatorSigns& signs : KnownAllocators()) {
    if (signs.allocator == allocator) return signs.group;
  }
  return "";
}

}  // namespace profd
