#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/unique_fd.h"

namespace profd {

using Bytes = std::span<const uint8_t>;

struct ElfSection {
  std::string_view name;
  GElf_Shdr header{};
  Elf_Scn* handle = nullptr;
};

// The headers and bytes of one x86-64 ELF file. The views that it gives live as long as it does.
class ElfImage {
 public:
  // Throws an Error if the file is something else.
  explicit ElfImage(UniqueFd file);

  Elf* elf() const { return elf_.get(); }
  Bytes bytes() const { return bytes_; }
  uint64_t entry() const { return entry_; }
  const std::vector<GElf_Phdr>& segments() const { return segments_; }
  const std::vector<ElfSection>& sections() const { return sections_; }

  const GElf_Phdr* FindSegment(uint32_t type) const;
  // The loadable segment that takes the address from the file.
  const GElf_Phdr* SegmentAt(uint64_t address) const;
  // Only sections with contents in this file are found.
  const ElfSection* FindSection(std::string_view name) const;
  const ElfSection* CodeSectionAt(uint64_t address) const;
  // From the address to the end of its segment; empty if there is none.
  Bytes BytesAt(uint64_t address) const;
  // The string values of the dynamic entries with this tag.
  std::vector<std::string> DynamicStrings(int64_t tag) const;
  std::string BuildId() const;  // Hexadecimal.
  // Null if there is none. The first call decompresses the debug sections.
  Dwarf* dwarf() const;
  // Lets go of the file's pages, which come back when they are next read.
  void ReleasePages() const;

 private:
  void ReadSections();

  UniqueFd file_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_;
  mutable std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
  mutable bool dwarf_tried_ = false;
  Bytes bytes_;
  uint64_t entry_ = 0;
  std::vector<GElf_Phdr> segments_;
  std::vector<ElfSection> sections_;
};

std::string ToHex(Bytes bytes);

}  // namespace profd
