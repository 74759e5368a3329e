#include "symbolizer/dwarf/split_file.h"

#include <bit>

namespace profd {
namespace {

Bytes SliceOf(Bytes bytes, uint64_t offset, uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset ? bytes.subspan(offset, size)
                                                                 : Bytes();
}

// Null for a section that names do not need. DWARF 4's packages have index version 2.
const char* PackagedSectionName(uint32_t column, uint16_t index_version) {
  if (column == DW_SECT_INFO) return ".debug_info.dwo";
  if (column == DW_SECT_ABBREV) return ".debug_abbrev.dwo";
  if (column == DW_SECT_STR_OFFSETS) return ".debug_str_offsets.dwo";
  return column == DW_SECT_RNGLISTS && index_version == 5 ? ".debug_rnglists.dwo" : nullptr;
}

// The index is a hash table of IDs, their row numbers, and two tables with a column for each
// section: offsets, then sizes (DWARF 5, section 7.3.5).
DwarfView::Sections SectionsInPackage(const ElfImage& package, Bytes index, uint64_t unit_id) {
  constexpr uint64_t kHeaderBytes = 16;
  constexpr uint64_t kMaxColumns = 16;
  const auto word = [&](uint64_t table, uint64_t i) -> uint64_t {
    return CursorAt(index, table + 4 * i).Fixed<uint32_t>();
  };
  const auto version = CursorAt(index).Fixed<uint16_t>();
  const uint64_t columns = word(0, 1);
  const uint64_t units = word(0, 2);
  const uint64_t slots = word(0, 3);
  if (columns > kMaxColumns || !std::has_single_bit(slots) || slots > index.size()) return {};

  uint64_t row = 0;
  for (uint64_t tried = 0;; ++tried) {
    const uint64_t slot = (unit_id + tried * (unit_id >> 32 | 1)) % slots;
    row = word(kHeaderBytes + 8 * slots, slot);
    if (row == 0 || tried == slots) return {};
    if (CursorAt(index, kHeaderBytes + 8 * slot).Fixed<uint64_t>() == unit_id) break;
  }

  const uint64_t offsets = kHeaderBytes + 12 * slots;
  DwarfView::Sections sections;
  for (uint64_t column = 0; column < columns; ++column) {
    const char* name = PackagedSectionName(word(offsets, column), version);
    if (name == nullptr) continue;
    sections[name] = SliceOf(package.DebugSection(name), word(offsets, row * columns + column),
                             word(offsets, (units + row) * columns + column));
  }
  return sections;
}

bool HoldsSplitUnit(const DwarfView& view, uint64_t unit_id) {
  return FindUnitWithId(view.get(), unit_id).has_value();
}

// With -fdebug-types-section, GCC writes many sections named .debug_info.dwo.
DwarfView::Sections SectionsInObject(const ElfImage& object, uint64_t unit_id) {
  DwarfView::Sections sections;
  for (const char* name : {".debug_abbrev.dwo", ".debug_str_offsets.dwo", ".debug_rnglists.dwo"}) {
    sections[name] = object.DebugSection(name);
  }
  for (const ElfSection& section : object.sections()) {
    if (section.name != ".debug_info.dwo" && section.name != ".zdebug_info.dwo") continue;
    sections[".debug_info.dwo"] = object.Contents(section);
    if (HoldsSplitUnit(DwarfView(sections), unit_id)) return sections;
  }
  return {};
}

}  // namespace

std::optional<Dwarf_Die> FindUnitWithId(Dwarf* dwarf, uint64_t unit_id) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    uint64_t id = 0;
    dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
    if (id == unit_id && die.addr != nullptr) return die;
  }
  return std::nullopt;
}

DwarfView::Sections SectionsOfSplitUnit(const ElfImage& file, uint64_t unit_id) {
  const Bytes index = file.DebugSection(".debug_cu_index");
  DwarfView::Sections sections =
      index.empty() ? SectionsInObject(file, unit_id) : SectionsInPackage(file, index, unit_id);
  if (!sections.empty()) sections[".debug_str.dwo"] = file.DebugSection(".debug_str.dwo");
  return sections;
}

}  // namespace profd
