#pragma once

// Reads Go's function table (pclntab). The runtime needs it, so stripping leaves it in place.

#include <vector>

#include "symbolizer/elf_file.h"

namespace profd {

struct GoFunction {
  FunctionSymbol symbol;
  Bytes frame_sizes;       // Go's `pcsp` table, and all that follows it. Empty for C code.
  bool outermost = false;  // Go's own tracebacks end here.
  // The function sets SP to a value that `frame_sizes` does not describe.
  bool switches_stack = false;
};

// Sorted by address. Both are empty for a file that is not Go 1.18 or later.
std::vector<GoFunction> ReadGoTable(const ElfImage& image);
std::vector<FunctionSymbol> ReadGoFunctions(const ElfImage& image);

}  // namespace profd
