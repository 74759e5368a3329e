#pragma once

#include "common/protocol.h"
#include "daemon/base/memory_budget.h"
#include "daemon/base/memory_gauge.h"

namespace profd {

// Keeps the C library from holding on to freed memory. Call it before any thread starts.
void TuneAllocator();

// Gives freed memory back to the kernel, and tells the budget of the memory that nobody was charged
// for. Call it about once a second, from a thread that may wait: it can take tens of milliseconds.
void TendMemory(MemoryBudget& budget, const MemoryGauge& gauge);

// Fills in the status's figures of memory.
void DescribeMemory(const MemoryBudget& budget, const MemoryGauge& gauge, DaemonStatus& status);

}  // namespace profd
