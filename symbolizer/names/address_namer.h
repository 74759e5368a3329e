#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "symbolizer/elf_file.h"
#include "symbolizer/names/dwarf_index.h"
#include "symbolizer/names/qualified_names.h"
#include "symbolizer/symbolizer.h"

namespace profd {

// Gives a file's addresses their functions, lines and inlined frames. A function has one name,
// whether it was inlined, cloned or left whole.
class AddressNamer {
 public:
  AddressNamer(ElfFile& file, DwarfIndex& index) : file_(file), index_(index) {}

  SourceFrames FramesAt(uint64_t address);

 private:
  struct NamedSymbol {
    std::pair<uint64_t, const char*> key;  // Its address, and where its name is.
    std::optional<std::string> name;
    std::vector<std::string> folded_with;
  };

  const SourceFrame& Describe(Dwarf_Die function);
  std::string NameOf(Dwarf_Die function);
  void NameBySymbol(uint64_t address, SourceFrame& frame);
  void SetLine(uint64_t address, SourceFrame& frame);
  std::string PlaceholderName(uint64_t address);
  uint64_t FunctionStart(uint64_t address);

  ElfFile& file_;
  DwarfIndex& index_;
  QualifiedNames qualified_names_;
  std::unordered_map<const void*, SourceFrame> described_;
  NamedSymbol latest_;  // Addresses come in order, and demangling is slow.
  std::optional<std::set<uint64_t>> bare_starts_;
  std::optional<std::map<uint64_t, std::string_view>> allocator_bodies_;
};

}  // namespace profd
