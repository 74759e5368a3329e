#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "symbolizer/address_range.h"
#include "symbolizer/dwarf/dwarf_view.h"

namespace profd {

// With -gsplit-dwarf, a program keeps only a skeleton of each unit, with its lines and addresses.
// This class joins the rest of the unit to its skeleton. libdw can do that only by opening the file
// itself.
class SplitUnit {
 public:
  // Null unless `file` holds the unit. `program` is the skeleton's file.
  static std::unique_ptr<SplitUnit> Open(const ElfImage& program, Dwarf_Die skeleton,
                                         std::shared_ptr<const ElfImage> file);

  Dwarf_Die skeleton() const { return skeleton_; }
  Dwarf_Die entries() const { return entries_; }
  // What an entry's DW_AT_ranges refers to.
  std::vector<AddressRange> RangeList(const Dwarf_Attribute& attribute) const;

 private:
  std::vector<AddressRange> ReadDwarf4List(DwarfCursor list) const;
  std::vector<AddressRange> ReadDwarf5List(DwarfCursor list) const;

  std::shared_ptr<const ElfImage> file_;
  std::optional<DwarfView> view_;
  Dwarf_Die skeleton_{};
  Dwarf_Die entries_{};
  Dwarf_Addr base_address_ = 0;
  Dwarf_Half version_ = 0;
  uint8_t offset_size_ = 0;
  Bytes info_;
  Bytes addresses_;
  Bytes range_lists_;
};

// Returns 0 for a unit without an ID.
uint64_t SplitUnitId(Dwarf_Die skeleton);

}  // namespace profd
