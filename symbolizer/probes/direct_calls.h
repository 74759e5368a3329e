#pragma once

#include "symbolizer/elf_file.h"

namespace profd {

// Whether a file's other code refers to its allocator functions without going through the dynamic
// linker, so that no interposer sees the calls.
bool CallsOwnAllocator(ElfFile& file);

}  // namespace profd
