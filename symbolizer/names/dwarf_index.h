#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "symbolizer/names/die.h"

namespace profd {

// Finds what DWARF says of an address. Each unit, and each function, is indexed on first use.
class DwarfIndex {
 public:
  explicit DwarfIndex(Dwarf* dwarf);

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

  static bool AddRanges(Dwarf_Die die, DieRanges& ranges);
  void CollectFunctions(Dwarf_Die scope, int depth, DieRanges& functions);
  static void CollectInlinedCalls(Dwarf_Die scope, int depth, DieRanges& calls);
  const DieRanges& FunctionsIn(Dwarf_Die unit);
  const DieRanges& CallsInlinedIn(Dwarf_Die function);

  DieRanges units_;
  // By the address of an entry's bytes.
  std::unordered_map<const void*, DieRanges> contents_;
  std::unordered_map<const void*, uint64_t> out_of_line_;
};

}  // namespace profd
