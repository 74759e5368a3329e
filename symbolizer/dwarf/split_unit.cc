#include "symbolizer/dwarf/split_unit.h"

#include <algorithm>

#include "symbolizer/dwarf/split_file.h"

namespace profd {
namespace {

// The skeleton's attributes give the offset at which its unit's part of a section begins.
Bytes ShareOf(Bytes section, Dwarf_Die skeleton, unsigned base_attribute) {
  Dwarf_Attribute found;
  Dwarf_Word base = 0;
  dwarf_formudata(dwarf_attr(&skeleton, base_attribute, &found), &base);
  return section.subspan(std::min(base, section.size()));
}

}  // namespace

uint64_t SplitUnitId(Dwarf_Die skeleton) {
  uint64_t id = 0;
  dwarf_cu_info(skeleton.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
  return id;
}

std::unique_ptr<SplitUnit> SplitUnit::Open(const ElfImage& program, Dwarf_Die skeleton,
                                           std::shared_ptr<const ElfImage> file) {
  DwarfView::Sections sections = SectionsOfSplitUnit(*file, SplitUnitId(skeleton));
  if (sections.empty()) return nullptr;
  auto unit = std::make_unique<SplitUnit>();
  dwarf_cu_info(skeleton.cu, &unit->version_, nullptr, nullptr, nullptr, nullptr, nullptr,
                &unit->offset_size_);
  const bool is_dwarf5 = unit->version_ >= 5;
  unit->addresses_ = ShareOf(program.DebugSection(".debug_addr"), skeleton,
                             is_dwarf5 ? DW_AT_addr_base : DW_AT_GNU_addr_base);
  unit->range_lists_ =
      is_dwarf5 ? sections[".debug_rnglists.dwo"]
                : ShareOf(program.DebugSection(".debug_ranges"), skeleton, DW_AT_GNU_ranges_base);
  unit->info_ = sections[".debug_info.dwo"];
  sections[".debug_addr.dwo"] = unit->addresses_;
  const std::optional<Dwarf_Die> entries =
      FindUnitWithId(unit->view_.emplace(sections).get(), SplitUnitId(skeleton));
  if (!entries) return nullptr;
  dwarf_lowpc(&skeleton, &unit->base_address_);
  unit->skeleton_ = skeleton;
  unit->entries_ = *entries;
  unit->file_ = std::move(file);
  return unit;
}

std::vector<AddressRange> SplitUnit::RangeList(const Dwarf_Attribute& attribute) const {
  const auto take_offset = [this](DwarfCursor at) {
    return offset_size_ == 4 ? at.Fixed<uint32_t>() : at.Fixed<uint64_t>();
  };
  DwarfCursor value = CursorAt(info_, attribute.valp - info_.data());
  if (version_ < 5) return ReadDwarf4List(CursorAt(range_lists_, take_offset(value)));
  if (attribute.form != DW_FORM_rnglistx) {
    return ReadDwarf5List(CursorAt(range_lists_, take_offset(value)));
  }
  // A table of offsets follows the header. The offsets are relative to that table.
  const uint64_t table = offset_size_ == 4 ? 12 : 20;
  const DwarfCursor entry = CursorAt(range_lists_, table + value.Unsigned() * offset_size_);
  return ReadDwarf5List(CursorAt(range_lists_, table + take_offset(entry)));
}

std::vector<AddressRange> SplitUnit::ReadDwarf4List(DwarfCursor list) const {
  std::vector<AddressRange> ranges;
  for (uint64_t base = base_address_;;) {
    const auto start = list.Fixed<uint64_t>();
    const auto end = list.Fixed<uint64_t>();
    if (start == 0 && end == 0) return ranges;
    if (start == UINT64_MAX) {
      base = end;
    } else {
      ranges.push_back({base + start, base + end});
    }
  }
}

std::vector<AddressRange> SplitUnit::ReadDwarf5List(DwarfCursor list) const {
  const auto take_indexed = [&] {
    return CursorAt(addresses_, list.Unsigned() * sizeof(uint64_t)).Fixed<uint64_t>();
  };
  std::vector<AddressRange> ranges;
  // A split unit has no relocations, so it cannot use the kinds that hold an address.
  for (uint64_t base = base_address_;;) {
    const uint8_t kind = list.Byte();
    if (kind == DW_RLE_base_addressx) {
      base = take_indexed();
    } else if (kind == DW_RLE_offset_pair) {
      ranges.push_back({base + list.Unsigned(), base + list.Unsigned()});
    } else if (kind == DW_RLE_startx_endx) {
      ranges.push_back({take_indexed(), take_indexed()});
    } else if (kind == DW_RLE_startx_length) {
      const uint64_t start = take_indexed();
      ranges.push_back({start, start + list.Unsigned()});
    } else {
      return ranges;
    }
  }
}

}  // namespace profd
