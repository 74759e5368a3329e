#pragma once

// The worker reads untrusted files, so its answers are untrusted too. Each of these throws an
// Error if an answer breaks a promise of symbolizer.h that its users rely on.

#include <vector>

#include "symbolizer/symbolizer.h"

namespace profd {

void CheckAnswer(const ElfSummary& summary);
void CheckAnswer(const UnwindTable& table);
void CheckAnswer(const std::vector<SourceFrames>& answers, size_t addresses);
void CheckAnswer(const AllocatorPlan& plan, uint64_t file_size);
void CheckAnswer(const std::vector<FunctionEntry>& functions, uint64_t file_size);

}  // namespace profd
