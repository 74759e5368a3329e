#include "preload/objects.h"

#include <algorithm>
#include <string_view>

#include "preload/gnu_hash.h"
#include "preload/system.h"

namespace profd::preload {

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : path_(info.dlpi_name), bias_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {
  const auto dynamic = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (dynamic == segments_.end()) return;
  for (const auto* entry = PointerTo<const Elf64_Dyn>(bias_ + dynamic->p_vaddr);
       entry->d_tag != DT_NULL; ++entry) {
    const uintptr_t address = DynamicAddress(*entry, bias_);
    if (entry->d_tag == DT_SYMTAB) symbols_ = PointerTo<const Elf64_Sym>(address);
    if (entry->d_tag == DT_STRTAB) names_ = PointerTo<const char>(address);
    if (entry->d_tag == DT_GNU_HASH) gnu_hash_ = PointerTo<const uint32_t>(address);
    if (entry->d_tag == DT_HASH) old_hash_ = PointerTo<const uint32_t>(address);
  }
}

AddressRange LoadedObject::Extent() const {
  AddressRange extent{UINTPTR_MAX, 0};
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD) continue;
    extent.begin = std::min(extent.begin, bias_ + segment.p_vaddr);
    extent.end = std::max(extent.end, bias_ + segment.p_vaddr + segment.p_memsz);
  }
  return extent.end == 0 ? AddressRange{} : extent;
}

const Elf64_Sym* LoadedObject::FindSymbol(const char* name, const Elf64_Sym* after) const {
  const auto matches = [&](uint32_t index) {
    const Elf64_Sym& symbol = symbols_[index];
    return (after == nullptr || &symbol > after) && symbol.st_shndx != SHN_UNDEF &&
           std::string_view(names_ + symbol.st_name) == name;
  };
  if (gnu_hash_ != nullptr) {
    const uint32_t index = FindInGnuHash(
        name, [&](size_t i) { return gnu_hash_[i]; }, matches);
    return index == 0 ? nullptr : &symbols_[index];
  }
  for (uint32_t index = 1; old_hash_ != nullptr && index < old_hash_[1]; ++index) {
    if (matches(index)) return &symbols_[index];
  }
  return nullptr;
}

uintptr_t LoadedObject::Resolve(const char* name) const {
  const Elf64_Sym* symbol = FindSymbol(name);
  if (symbol == nullptr) return 0;
  const uintptr_t address = bias_ + symbol->st_value;
  if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC) return address;
  return PointerTo<uintptr_t()>(address)();
}

LoadedObject ObjectAt(uintptr_t address) {
  return FindObject([&](const LoadedObject& object) { return object.Extent().Contains(address); });
}

LoadedObject DefinerOf(const char* name, const LoadedObject& after) {
  bool searching = !after;
  return FindObject([&](const LoadedObject& object) {
    if (searching) return object.FindSymbol(name) != nullptr;
    searching = object == after;
    return false;
  });
}

}  // namespace profd::preload
