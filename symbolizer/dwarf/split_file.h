#pragma once

#include <cstdint>
#include <optional>

#include "symbolizer/dwarf/dwarf_view.h"

namespace profd {

// The sections of one unit of split DWARF, from its .dwo file or from a package (.dwp) of many.
// Empty if the file has no unit with that ID.
DwarfView::Sections SectionsOfSplitUnit(const ElfImage& file, uint64_t unit_id);

std::optional<Dwarf_Die> FindUnitWithId(Dwarf* dwarf, uint64_t unit_id);

}  // namespace profd
