#pragma once

#include <set>

#include "daemon/base/memory_budget.h"
#include "daemon/base/work_queue.h"
#include "daemon/model/code/code_files.h"
#include "daemon/sources/kernel/kernel.h"

namespace profd {

// What all recordings share. Each part but the last is thread-safe.
struct Services {
  Kernel& kernel;
  const std::string worker_program;
  MemoryBudget memory;
  CodeFiles files{kernel, [this](uint64_t address) { return kernel.KernelSymbolAt(address); },
                  worker_program};
  WorkQueue probe_remover;  // Removing a probe can take a tenth of a second.
  WorkQueue archiver;       // Names the frames of finished recordings, and lets go of files.
  // A process's allocations and calls can be counted for only one recording at a time.
  std::set<pid_t> probed_processes;
};

}  // namespace profd
