#include "daemon/base/memory_upkeep.h"

#include <malloc.h>

#include <algorithm>

namespace profd {

// By default both thresholds rise with the largest block ever freed, and each thread's arena then
// keeps up to 64 MB at its top, which malloc_trim does not release.
void TuneAllocator() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
  mallopt(M_ARENA_MAX, 8);
}

void TendMemory(MemoryBudget& budget, const MemoryGauge& gauge) {
  constexpr uint64_t kUsualHeapBytes = uint64_t{12} << 20;
  const uint64_t committed = budget.Committed();
  const uint64_t heap = ReadOwnHeapBytes();
  // Trimming locks each arena in turn, so it is skipped while the recordings' charges account for
  // the heap's size.
  if (heap > committed + kUsualHeapBytes) malloc_trim(0);
  // Measuring takes time, and is of no use while the recordings are too small to free much.
  const bool is_large = std::max(heap, committed) > budget.Capacity() / 16;
  const uint64_t used = is_large ? gauge.Read().unreclaimable : 0;
  budget.SetUncharged(used - std::min(used, std::max(committed, budget.Committed())));
}

void DescribeMemory(const MemoryBudget& budget, const MemoryGauge& gauge, DaemonStatus& status) {
  const MemoryUse use = gauge.Read();
  status.resident_bytes = use.total();
  status.memory = {.daemon_bytes = use.daemon,
                   .worker_bytes = use.workers,
                   .bpf_map_bytes = use.bpf_maps,
                   .limit_bytes = budget.limit(),
                   .budget_bytes = budget.Capacity(),
                   .committed_bytes = budget.Committed()};
}

}  // namespace profd
