#include "preload/objects.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "preload/gnu_hash.h"
#include "preload/system.h"

// The linker defines it.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;

namespace profd::preload {

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : path_(info.dlpi_name), bias_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {
  constexpr size_t kReservedPltSlots = 3;
  size_t plt_slot_count = 0;
  for (const auto* entry = PointerTo<const Elf64_Dyn>(Segment(PT_DYNAMIC).begin);
       entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    const uintptr_t address = DynamicAddress(*entry, bias_);
    if (entry->d_tag == DT_SYMTAB) symbols_ = PointerTo<const Elf64_Sym>(address);
    if (entry->d_tag == DT_STRTAB) names_ = PointerTo<const char>(address);
    if (entry->d_tag == DT_GNU_HASH) gnu_hash_ = PointerTo<const uint32_t>(address);
    if (entry->d_tag == DT_HASH) old_hash_ = PointerTo<const uint32_t>(address);
    if (entry->d_tag == DT_PLTGOT) plt_slots_.begin = address + kReservedPltSlots * sizeof(void*);
    if (entry->d_tag == DT_PLTRELSZ) plt_slot_count = entry->d_un.d_val / sizeof(Elf64_Rela);
  }
  plt_slots_.end = plt_slots_.begin + plt_slot_count * sizeof(void*);
}

AddressRange LoadedObject::Segment(uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  if (found == segments_.end()) return {};
  return {bias_ + found->p_vaddr, bias_ + found->p_vaddr + found->p_memsz};
}

std::span<const Elf64_Sym> LoadedObject::Symbols() const {
  if (old_hash_ != nullptr) return {symbols_, old_hash_[1]};
  if (gnu_hash_ == nullptr) return {};
  const size_t count = CountInGnuHash([&](size_t i) { return gnu_hash_[i]; });
  // If an object exports nothing, as is usual for a program on arm64, GNU ld's table says 1.
  return count > 1 ? std::span(symbols_, count) : RelocatedSymbols();
}

std::span<const Elf64_Sym> LoadedObject::RelocatedSymbols() const {
  const auto* dynamic = PointerTo<const Elf64_Dyn>(Segment(PT_DYNAMIC).begin);
  size_t count = 0;
  for (const auto& [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    const Elf64_Rela* relocations = nullptr;
    size_t bytes = 0;
    for (const Elf64_Dyn* entry = dynamic; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == table)
        relocations = PointerTo<const Elf64_Rela>(DynamicAddress(*entry, bias_));
      if (entry->d_tag == size) bytes = entry->d_un.d_val;
    }
    for (const Elf64_Rela& relocation : std::span(relocations, bytes / sizeof(Elf64_Rela))) {
      count = std::max<size_t>(count, ELF64_R_SYM(relocation.r_info) + 1);
    }
  }
  return {symbols_, count};
}

bool LoadedObject::Imports(std::string_view name) const {
  // The GNU table leaves imports out, and they come first.
  const bool tells_count = gnu_hash_ != nullptr && gnu_hash_[1] > 1;
  const auto candidates = tells_count ? std::span(symbols_, gnu_hash_[1]) : Symbols();
  return std::ranges::any_of(candidates, [&](const Elf64_Sym& symbol) {
    return symbol.st_shndx == SHN_UNDEF && *NameOf(symbol) == name[0] && NameOf(symbol) == name;
  });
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
  // Some processors' resolvers take the hardware's capabilities.
  const uint64_t features = libc.auxiliary_value != nullptr ? libc.auxiliary_value(AT_HWCAP) : 0;
  return PointerTo<uintptr_t(uint64_t, const void*)>(address)(features, nullptr);
}

dl_phdr_info DescribeObject(uintptr_t base, const char* path) {
  const auto& header = *PointerTo<const Elf64_Ehdr>(base);
  return {base, path, PointerTo<const Elf64_Phdr>(base + header.e_phoff), header.e_phnum};
}

LoadedObject OwnObject() {
  return LoadedObject(DescribeObject(AddressOf(&__ehdr_start), "libprofd_preload.so"));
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
