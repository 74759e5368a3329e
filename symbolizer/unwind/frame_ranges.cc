#include "symbolizer/unwind/frame_ranges.h"

#include <dwarf.h>

#include <cstring>
#include <optional>
#include <unordered_map>

namespace profd {
namespace {

// Bytes, and the address at which they are loaded.
struct LoadedBytes {
  Bytes bytes;
  uint64_t address = 0;

  void Skip(size_t count) {
    bytes = bytes.subspan(std::min(count, bytes.size()));
    address += count;
  }
};

template <typename Integer>
std::optional<uint64_t> TakeInteger(LoadedBytes& input) {
  Integer value;
  if (input.bytes.size() < sizeof value) return std::nullopt;
  std::memcpy(&value, input.bytes.data(), sizeof value);
  input.Skip(sizeof value);
  return value;
}

std::optional<uint64_t> TakeEncoded(LoadedBytes& input, uint64_t encoding) {
  const uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? input.address : 0;
  std::optional<uint64_t> value;
  switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      value = TakeInteger<uint64_t>(input);
      break;
    case DW_EH_PE_udata4:
      value = TakeInteger<uint32_t>(input);
      break;
    case DW_EH_PE_sdata4:
      value = TakeInteger<int32_t>(input);
      break;
    default:
      break;
  }
  return value ? std::optional(base + *value) : std::nullopt;
}

// How the entries that share this CIE encode their addresses.
uint64_t AddressEncoding(const Dwarf_CIE& cie) {
  LoadedBytes data{.bytes = {cie.augmentation_data, cie.augmentation_data_size}};
  for (const char letter : std::string_view(cie.augmentation)) {
    if (letter != 'L' && letter != 'P' && letter != 'R') continue;
    const uint64_t encoding = TakeInteger<uint8_t>(data).value_or(DW_EH_PE_omit);
    if (letter == 'R') return encoding;
    if (letter == 'P') TakeEncoded(data, encoding);
  }
  return DW_EH_PE_absptr;
}

DwarfCursor CursorOver(const uint8_t* begin, const uint8_t* end) {
  return DwarfCursor(reinterpret_cast<uintptr_t>(begin), reinterpret_cast<uintptr_t>(end));
}

FrameEntry CommonPartOf(const Dwarf_CIE& cie) {
  return {.common_program = CursorOver(cie.initial_instructions, cie.initial_instructions_end),
          .code_alignment = cie.code_alignment_factor,
          .data_alignment = cie.data_alignment_factor,
          .is_signal_frame = std::strchr(cie.augmentation, 'S') != nullptr};
}

// `rest` is what follows the entry's range.
void SetProgram(FrameRange& range, Bytes rest) {
  DwarfCursor cursor = CursorOver(rest.data(), rest.data() + rest.size());
  cursor.Skip(cursor.Unsigned());
  const Bytes program = rest.subspan(cursor.position() - reinterpret_cast<uintptr_t>(rest.data()));
  range.program = program.data();
  range.program_bytes = program.size();
}

EhFrame ReadEntries(const ElfImage& image, const LoadedBytes& section, bool is_eh_frame) {
  struct Common {
    uint64_t encoding = 0;
    uint32_t index = 0;
  };
  EhFrame found;
  if (section.bytes.empty()) return found;
  // Few entries are shorter than this, and untouched pages cost nothing.
  found.ranges.reserve(section.bytes.size() / 24);
  Elf_Data data{.d_buf = const_cast<uint8_t*>(section.bytes.data()),
                .d_size = section.bytes.size()};
  std::unordered_map<Dwarf_Off, Common> by_offset;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off offset = 0, next = 0;
       dwarf_next_cfi(image.bytes().data(), &data, is_eh_frame, offset, &next, &entry) == 0 &&
       next > offset;
       offset = next) {
    if (offset >> 23 != next >> 23) image.LimitPages();
    if (dwarf_cfi_cie_p(&entry)) {
      Common& added = by_offset[offset] = {AddressEncoding(entry.cie)};
      // Compilers write only "z" augmentations. Without one, an entry is given no program.
      if (!is_eh_frame || entry.cie.augmentation[0] != 'z') continue;
      added.index = found.common_entries.size();
      found.common_entries.push_back(CommonPartOf(entry.cie));
      continue;
    }
    const auto common = by_offset.find(entry.fde.CIE_pointer);
    if (common == by_offset.end() || entry.fde.start > entry.fde.end) continue;
    LoadedBytes fields{.bytes = {entry.fde.start, entry.fde.end},
                       .address = section.address + (entry.fde.start - section.bytes.data())};
    const std::optional<uint64_t> start = TakeEncoded(fields, common->second.encoding);
    const std::optional<uint64_t> size = TakeEncoded(fields, common->second.encoding & 0x0f);
    if (!start || !size) continue;
    FrameRange& range = found.ranges.emplace_back(FrameRange{{*start, *start + *size}});
    range.common = common->second.index;
    if (range.common != 0) SetProgram(range, fields.bytes);
  }
  return found;
}

LoadedBytes SectionBytes(const ElfSection* section) {
  const Elf_Data* data = section ? elf_getdata(section->handle, nullptr) : nullptr;
  if (!data || !data->d_buf) return {};
  return {{static_cast<const uint8_t*>(data->d_buf), data->d_size}, section->header.sh_addr};
}

// For a file without section headers: .eh_frame_hdr points at .eh_frame.
LoadedBytes EhFrameFromSegment(const ElfImage& image) {
  const GElf_Phdr* segment = image.FindSegment(PT_GNU_EH_FRAME);
  if (!segment) return {};
  LoadedBytes header{image.BytesAt(segment->p_vaddr), segment->p_vaddr};
  header.Skip(1);
  const uint64_t encoding = TakeInteger<uint8_t>(header).value_or(DW_EH_PE_omit);
  header.Skip(2);
  const std::optional<uint64_t> address = TakeEncoded(header, encoding);
  return address ? LoadedBytes{image.BytesAt(*address), *address} : LoadedBytes{};
}

LoadedBytes EhFrameBytes(const ElfImage& image) {
  const ElfSection* section = image.FindSection(".eh_frame");
  return section ? SectionBytes(section) : EhFrameFromSegment(image);
}

}  // namespace

EhFrame ReadEhFrame(const ElfImage& image) { return ReadEntries(image, EhFrameBytes(image), true); }

std::vector<FrameRange> DebugFrameRanges(const ElfImage& image) {
  return ReadEntries(image, {image.DebugSection(".debug_frame")}, false).ranges;
}

}  // namespace profd
