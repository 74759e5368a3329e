#pragma once

// The worker reads untrusted files, so its answers are untrusted too. Each function throws an Error
// if an answer violates a guarantee that symbolizer.h gives.

#include <optional>
#include <vector>

#include "symbolizer/symbolizer.h"

namespace profd {

void CheckAnswer(const ElfSummary& summary);
// Checks a whole table, or a piece that follows the row `previous`.
void CheckAnswer(const UnwindTable& table, std::optional<unwind_row> previous = {},
                 bool is_last = true);
void CheckAnswer(const std::vector<SourceFrames>& answers, size_t addresses);
void CheckAnswer(const AllocatorPlan& plan, uint64_t file_size);
void CheckAnswer(const std::vector<FunctionEntry>& functions, uint64_t file_size);

}  // namespace profd
