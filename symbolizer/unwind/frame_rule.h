#pragma once

#include <elfutils/libdw.h>

#include <cstdint>

#include "unwind/row.h"

namespace profd {

// Reduces one row of DWARF's table to a rule.
unwind_rule ReduceFrame(Dwarf_Frame* frame);

// The fp_slot or bx_slot of a register saved this far from its base.
int8_t SlotAtOffset(int64_t offset);

}  // namespace profd
