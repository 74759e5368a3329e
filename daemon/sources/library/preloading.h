#pragma once

// The daemon's part in `profctl run`'s preloading.

#include <sys/types.h>

#include <string>

#include "common/unique_fd.h"
#include "daemon/sources/library/remote_process.h"

namespace profd {

// While the result is open, the programs that a launched process starts wait for the daemon before
// their first allocation. None if its environment does not preload the library.
UniqueFd LockForRun(pid_t pid);

// Whether the library would be mapped by now if it were to be preloaded.
bool IsPastPreloading(const RemoteProcess& process);

std::string WhyNotPreloaded(pid_t pid);

}  // namespace profd
