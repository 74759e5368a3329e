#pragma once

// Names from symbol tables.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "symbolizer/elf_file.h"

namespace profd {

// Chooses, among a function's aliases, the name that callers use: `malloc`, not `__libc_malloc`.
const FunctionSymbol& BestAlias(std::span<const FunctionSymbol> aliases);

// The function or label that holds the address. Null if there is none, as in a stub.
const FunctionSymbol* SymbolAt(ElfFile& file, uint64_t address);

// The demangled name of the function that holds the address; `foo@plt` for a stub.
std::optional<std::string> SymbolNameAt(ElfFile& file, uint64_t address);

// If several functions share the code at the address, as after a linker's --icf, their names in
// order. Otherwise empty: the aliases of one function do not count.
std::vector<std::string> FoldedNamesAt(ElfFile& file, uint64_t address);

}  // namespace profd
