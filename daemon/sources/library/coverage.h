#pragma once

// Whether the library can see all of a traced process's allocations. Each function that returns
// text gives the reason why not, as in "it is statically linked", or an empty string.

#include <optional>
#include <string>

#include "daemon/model/traced_process.h"
#include "daemon/sources/library/remote_control.h"
#include "daemon/sources/library/remote_process.h"

namespace profd {

bool HasLibrary(const TracedProcess& traced);

std::string WhyLibraryIsBypassed(const TracedProcess& traced);
std::string WhyNotInjectable(const TracedProcess& traced);
// For a running process. `state` is what ReadControlState gave.
std::string WhyLibraryCannotStart(const TracedProcess& traced,
                                  const std::optional<ControlState>& state);

// Names an allocator whose calls bypass the library, given the library's state at `time`. The
// library still sees the calls to other allocators.
std::string FindMissedAllocator(const TracedProcess& traced, const ControlState& state,
                                int64_t time);

}  // namespace profd
