#pragma once

#include <string>

#include "daemon/base/job_pool.h"
#include "daemon/base/memory_budget.h"
#include "daemon/base/memory_gauge.h"
#include "daemon/model/code/code_files.h"
#include "daemon/sources/kernel/kernel.h"
#include "daemon/sources/probe_claims.h"

namespace profd {

// What all recordings share. Each part is thread-safe.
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
  ProbeClaims probe_claims;
};

}  // namespace profd
