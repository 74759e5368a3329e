#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "symbolizer/elf_image.h"
#include "unwind/dwarf_cursor.h"

namespace profd {

// A libdw reader over sections that we supply. If libdw opened the file itself it would decompress
// every section without a limit, and Debian 12's version supports neither zstd nor DWARF packages.
class DwarfView {
 public:
  using Sections = std::map<std::string /*name*/, Bytes>;

  // The bytes are not copied, and must outlive the view.
  explicit DwarfView(const Sections& sections);

  // Null if the sections hold no DWARF.
  Dwarf* get() const { return dwarf_.get(); }

 private:
  std::string headers_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
};

// The sections that give names, lines and inlined calls. Those about variables stay compressed.
DwarfView::Sections SectionsForNames(const ElfImage& image);

inline DwarfCursor CursorAt(Bytes bytes, uint64_t offset = 0) {
  const auto start = reinterpret_cast<uintptr_t>(bytes.data());
  DwarfCursor cursor(start, start + bytes.size());
  cursor.Skip(offset);
  return cursor;
}

}  // namespace profd
