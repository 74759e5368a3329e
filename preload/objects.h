#pragma once

// The loaded ELF objects and their symbols. Unlike dlsym, this neither allocates nor disturbs
// dlerror.

#include <link.h>

#include <cstdint>
#include <span>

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

  // The next of this object's definitions of `name`, which has one for each version, or null.
  const Elf64_Sym* FindSymbol(const char* name, const Elf64_Sym* after = nullptr) const;
  // 0 if it is not defined here.
  uintptr_t Resolve(const char* name) const;

 private:
  const char* path_ = nullptr;
  uintptr_t bias_ = 0;
  std::span<const Elf64_Phdr> segments_;
  const Elf64_Sym* symbols_ = nullptr;
  const char* names_ = nullptr;
  const uint32_t* gnu_hash_ = nullptr;
  const uint32_t* old_hash_ = nullptr;
};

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
  dl_iterate_phdr(visit, &search);
  return search.found;
}

LoadedObject ObjectAt(uintptr_t address);
// The first object that defines `name`, or the first after `after` if that is given.
LoadedObject DefinerOf(const char* name, const LoadedObject& after = {});

}  // namespace profd::preload
