#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "symbolizer/elf_image.h"
#include "symbolizer/names/die.h"

namespace profd {

// Finds what DWARF says of an address. Each unit, and each function, is indexed on first use.
class DwarfIndex {
 public:
  // `dwarf`, which may be null, is read from `image`.
  DwarfIndex(Dwarf* dwarf, const ElfImage& image);

  // Call this before looking up any of the unit's functions.
  void AddSplitUnit(std::unique_ptr<SplitUnit> unit);
  // Null unless the entry is in a split unit.
  const SplitUnit* SplitUnitOf(Dwarf_Die die) const;
  // Whether the list of units ended in something that could not be read.
  bool is_damaged() const { return is_damaged_; }

  std::optional<Dwarf_Die> UnitAt(uint64_t address) const;
  // The function at the address, then each call inlined there, outermost first.
  std::vector<Dwarf_Die> FunctionsAt(uint64_t address);
  // Where a function's own code lies, if a unit indexed so far has any.
  std::optional<uint64_t> OutOfLineAddress(Dwarf_Die function) const;

 private:
  struct DieRange {
    uint64_t start = 0;
    uint64_t end = 0;
    Dwarf_Die die{};
  };
  using DieRanges = std::vector<DieRange>;
  // There may be one for each function, so it is kept small.
  struct UnitRange {
    uint64_t start = 0;
    uint64_t end = 0;
    size_t unit = 0;
  };

  bool AddRanges(Dwarf_Die die, DieRanges& ranges) const;
  void CollectFunctions(Dwarf_Die scope, int depth, DieRanges& functions);
  void CollectInlinedCalls(Dwarf_Die scope, int depth, DieRanges& calls) const;
  const DieRanges& FunctionsIn(Dwarf_Die unit);
  const DieRanges& CallsInlinedIn(Dwarf_Die function);

  std::vector<Dwarf_Die> units_;
  std::vector<UnitRange> unit_ranges_;
  bool is_damaged_ = false;
  std::unordered_map<const Dwarf*, std::unique_ptr<SplitUnit>> split_units_;
  // Keyed by the address of the entry's bytes.
  std::unordered_map<const void*, DieRanges> contents_;
  std::unordered_map<const void*, Dwarf_Die> entries_by_skeleton_;
  std::unordered_map<const void*, uint64_t> out_of_line_;
};

}  // namespace profd
