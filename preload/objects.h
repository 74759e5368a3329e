#pragma once

// The loaded ELF objects and their symbols. Unlike dlsym, this neither allocates nor disturbs
// dlerror.

#include <link.h>

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include "preload/system.h"

namespace profd::preload {

struct AddressRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  bool Contains(uintptr_t address) const { return address - begin < end - begin; }
};

class LoadedObject {
 public:
  LoadedObject() = default;
  explicit LoadedObject(const dl_phdr_info& info);

  explicit operator bool() const { return !segments_.empty(); }
  bool operator==(const LoadedObject& other) const {
    return segments_.data() == other.segments_.data();
  }

  const char* path() const { return path_; }
  uintptr_t bias() const { return bias_; }
  std::span<const Elf64_Phdr> segments() const { return segments_; }
  AddressRange Extent() const;

  // The segment of this type, or an empty range.
  AddressRange Segment(uint32_t type) const;
  // The slots that calls through the PLT use.
  AddressRange plt_slots() const { return plt_slots_; }

  // Those that it defines and those that it imports.
  std::span<const Elf64_Sym> Symbols() const;
  const char* NameOf(const Elf64_Sym& symbol) const { return names_ + symbol.st_name; }
  bool Imports(std::string_view name) const;
  // The next of this object's definitions of `name`, which has one for each version, or null.
  const Elf64_Sym* FindSymbol(const char* name, const Elf64_Sym* after = nullptr) const;
  // 0 if it is not defined here.
  uintptr_t Resolve(const char* name) const;

 private:
  // Up to the last one that a relocation names.
  std::span<const Elf64_Sym> RelocatedSymbols() const;

  const char* path_ = nullptr;
  uintptr_t bias_ = 0;
  std::span<const Elf64_Phdr> segments_;
  const Elf64_Sym* symbols_ = nullptr;
  const char* names_ = nullptr;
  const uint32_t* gnu_hash_ = nullptr;
  const uint32_t* old_hash_ = nullptr;
  AddressRange plt_slots_;
};

// The library itself, which the dynamic linker does not know if it was injected.
LoadedObject OwnObject();

// What dl_iterate_phdr would say of an object whose ELF header is mapped at its address 0.
dl_phdr_info DescribeObject(uintptr_t base, const char* path);

// Changes before and after each dlclose. Its low half counts those under way, during which nothing
// that was learned about code addresses holds.
inline std::atomic<uint64_t> unload_epoch;
inline constexpr uint64_t kUnloadsUnderWay = 0xffffffff;

// Where the library lies. Its frames are left out of stacks.
inline AddressRange own_code;

// Like dl_iterate_phdr, which takes a lock that another thread may hold for any length of time.
// Needs FindLibc and glibc, and no object may be loaded or unloaded meanwhile.
int IterateWithoutLock(int (*visit)(dl_phdr_info*, size_t, void*), void* data);

// The first object, in the order of loading, that `matches`.
template <typename Predicate>
LoadedObject FindObject(Predicate matches) {
  struct Search {
    Predicate& matches;
    LoadedObject found;
  } search{matches, {}};
  const auto visit = [](dl_phdr_info* info, size_t, void* data) {
    auto& state = *static_cast<Search*>(data);
    const LoadedObject object(*info);
    if (state.matches(object)) state.found = object;
    return state.found ? 1 : 0;
  };
  (libc.lists_without_lock ? IterateWithoutLock : libc.iterate_objects)(visit, &search);
  return search.found;
}

LoadedObject ObjectAt(uintptr_t address);
// The first object that defines `name`, or the first after `after` if that is given.
LoadedObject DefinerOf(const char* name, const LoadedObject& after = {});

}  // namespace profd::preload
