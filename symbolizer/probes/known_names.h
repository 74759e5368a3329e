#pragma once

// What functions' names say about them. All names are mangled.

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "symbolizer/elf_file.h"
#include "symbolizer/probe_plan.h"

namespace profd {

struct AllocatorSymbol {
  FunctionSymbol symbol;
  Signature signature = Signature::kMalloc;
};

// The allocator functions that a file defines, by address.
std::vector<AllocatorSymbol> FindAllocatorSymbols(ElfFile& file);

// The addresses of public functions that may allocate, whether or not they are among the above.
std::set<uint64_t> FindUncountedFunctions(ElfFile& file);

// Whether a function of another file is part of an allocator.
bool IsAllocatorImport(std::string_view name);

bool IsNewOrDelete(std::string_view name);
bool IsAlignedNew(std::string_view name);

bool Aborts(std::string_view name);
bool Throws(std::string_view name);
bool ReturnsFirstArgument(std::string_view name);
bool IsColdPart(std::string_view name);

}  // namespace profd
