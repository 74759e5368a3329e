#pragma once

#include <vector>

#include "daemon/sources/library/inject/tracee.h"
#include "daemon/sources/library/remote_process.h"

namespace profd {

// Whether a stopped thread can run the loader. That takes none of the program's locks, so it needs
// only what a signal handler would, and the spare bytes of its control block.
bool IsAtSafePoint(const RemoteProcess& process, const std::vector<MappedCode>& areas,
                   const Tracee& thread);

}  // namespace profd
