#pragma once

// Names from symbol tables.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "symbolizer/elf_file.h"

namespace profd {

// Of several names for one function, the one that its callers know: `malloc`, not `__libc_malloc`.
const FunctionSymbol& BestAlias(std::span<const FunctionSymbol> aliases);

// The demangled name of the function that holds the address; `foo@plt` for a stub.
std::optional<std::string> SymbolNameAt(ElfFile& file, uint64_t address);

}  // namespace profd
