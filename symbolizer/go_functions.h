#pragma once

#include <vector>

#include "symbolizer/elf_file.h"

namespace profd {

// The functions in the table that Go's runtime needs, and that stripping therefore leaves. Empty
// for a file that is not Go 1.18 or later.
std::vector<FunctionSymbol> ReadGoFunctions(const ElfImage& image);

}  // namespace profd
