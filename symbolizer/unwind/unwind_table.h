#pragma once

#include "symbolizer/elf_file.h"
#include "symbolizer/symbolizer.h"

namespace profd {

// Rows for all of a file's code. Throws an Error if that spans more than 4 GiB.
UnwindTable BuildUnwindTable(ElfFile& file);

}  // namespace profd
