#pragma once

#include "daemon/code/code_files.h"
#include "daemon/kernel/programs.h"
#include "daemon/work_queue.h"

namespace profd {

// What all recordings share. Each part is thread-safe.
struct Services {
  Programs programs;
  CodeFiles files{programs};
  WorkQueue probe_remover;  // Removing a probe can take a tenth of a second.
  WorkQueue archiver;       // Names the frames of finished recordings, and lets go of files.
};

}  // namespace profd
