#pragma once

// Small readers of DWARF's entries (DIEs). Attributes are sought through DW_AT_abstract_origin and
// DW_AT_specification.

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbolizer/address_range.h"
#include "symbolizer/dwarf/split_unit.h"

namespace profd {

// Real programs nest far less deeply; a damaged file may nest without end.
inline constexpr int kMaxDieDepth = 256;

int TagOf(Dwarf_Die die);
std::vector<Dwarf_Die> ChildrenOf(Dwarf_Die die);
// Here and below, `split` is the unit that holds the entry, if that is a split unit.
std::vector<AddressRange> CodeRangesOf(Dwarf_Die die, const SplitUnit* split = nullptr);

std::string_view TextOf(Dwarf_Die die, unsigned attribute);  // Empty if absent.
uint64_t NumberOf(Dwarf_Die die, unsigned attribute);        // 0 if absent.
bool FlagOf(Dwarf_Die die, unsigned attribute);
std::optional<Dwarf_Die> ReferenceOf(Dwarf_Die die, unsigned attribute);

// The entry that all instances of a function share.
Dwarf_Die DeclarationOf(Dwarf_Die die);
Dwarf_Die UnitOf(Dwarf_Die die);

// The path that DW_AT_decl_file or DW_AT_call_file names, or nothing.
std::string SourceFileOf(Dwarf_Die die, unsigned attribute, const SplitUnit* split);
// Completes a path from a unit's line table.
std::string SourcePathIn(Dwarf_Die unit, const char* path);

}  // namespace profd
