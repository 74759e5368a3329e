#pragma once

// Reads a file's symbol tables. Their names can take hundreds of megabytes, so they are read in the
// order in which they lie in the file, and never all at once.

#include <functional>
#include <vector>

#include "symbolizer/elf_file.h"

namespace profd {

using SymbolVisitor = std::function<void(const FunctionSymbol&)>;

// `type` is STT_FUNC, which includes ifuncs, STT_OBJECT or STT_NOTYPE. A symbol is visited once for
// each table that holds it, in no useful order.
void VisitSymbols(const ElfFile& file, int type, const SymbolVisitor& visit);

// By address, each once. It reads no name a second time.
std::vector<FunctionSymbol> ReadSymbols(const ElfFile& file, int type);

// The wanted functions, by address and then by name, each once.
std::vector<FunctionSymbol> FunctionsWhere(
    const ElfFile& file, const std::function<bool(const FunctionSymbol&)>& wanted);

}  // namespace profd
