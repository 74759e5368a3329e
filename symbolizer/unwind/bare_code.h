#pragma once

// Bare code has no call frame information: the C runtime's start-up code, the dynamic linker's
// entry, all of musl. Its rules are worked out by following each function's instructions from its
// entry. A function whose paths disagree, or that returns with its stack unbalanced, gets none.

#include <cstdint>
#include <set>
#include <vector>

#include "symbolizer/elf_file.h"
#include "symbolizer/unwind/call_frames.h"

namespace profd {

struct BareCode {
  std::set<uint64_t> function_starts;
  std::vector<RuleRange> rules;  // Sorted.
};

BareCode AnalyzeBareCode(ElfFile& file);

}  // namespace profd
