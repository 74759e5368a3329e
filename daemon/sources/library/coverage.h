#pragma once

// Whether the library can see all of a traced process's allocations. An reason is the reason why
// not, as in "it is statically linked", or empty.

#include <string>

#include "daemon/model/traced_process.h"
#include "daemon/sources/library/remote_control.h"
#include "daemon/sources/library/remote_process.h"

namespace profd {

bool HasLibrary(const TracedProcess& traced);

std::string WhyLibraryIsBypassed(const TracedProcess& traced);
std::string WhyNotInjectable(const TracedProcess& traced);
// To starting a session in a running process.
std::string WhyLibraryCannotStart(const TracedProcess& traced, const RemoteProcess& process);

// Names an allocator whose calls pass the library by, given the state that it had at `time`.
// The library still sees the calls of the others.
std::string FindMissedAllocator(const TracedProcess& traced, const ControlState& state,
                                int64_t time);

}  // namespace profd
