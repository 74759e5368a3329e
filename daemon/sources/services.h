#pragma once

#include <set>

#include "daemon/base/job_pool.h"
#include "daemon/base/memory_budget.h"
#include "daemon/base/memory_gauge.h"
#include "daemon/model/code/code_files.h"
#include "daemon/sources/kernel/kernel.h"

namespace profd {

// What all recordings share. Each part but the last is thread-safe.
struct Services {
  Kernel& kernel;
  const std::string worker_program;
  MemoryBudget memory;
  const std::string spool_directory;  // For finished profiles. If empty, they stay in memory.
  const MemoryGauge memory_gauge{};
  CodeFiles files{kernel, memory,
                  [this](uint64_t address) { return kernel.KernelSymbolAt(address); },
                  worker_program};
  JobPool probe_remover{"profd-unprobe", 1};  // Removing a probe can take a tenth of a second.
  JobPool archiver{"profd-report", 1};        // Names the frames of finished recordings.
  // A process's allocations and calls can be counted for only one recording at a time.
  std::set<pid_t> probed_processes;
};

}  // namespace profd
