#pragma once

#include <span>
#include <string>
#include <vector>

#include "symbolizer/elf_file.h"
#include "symbolizer/probe_plan.h"

namespace profd {

// The functions whose names match a glob, one for each address, with a place to count their calls.
std::vector<FunctionEntry> FindFunctions(ElfFile& file, std::span<const std::string> globs);

}  // namespace profd
