#pragma once

#include <vector>

#include "interpreters/symbols.h"
#include "symbolizer/elf_file.h"

namespace profd {

// Empty unless the file holds an interpreter, or a copy of one's variables.
std::vector<InterpreterSymbol> FindInterpreterSymbols(ElfFile& file);

}  // namespace profd
