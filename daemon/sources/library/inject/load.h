#pragma once

// These run in the injector process. Each throws an Error with the reason if the library cannot be
// loaded safely.

#include <functional>

#include "daemon/sources/library/remote_process.h"

namespace profd {

// Changes nothing in the process.
void CheckLoadable(const RemoteProcess& process);

// Holds one thread for a few milliseconds, while the others run on. Gives up between tries if it
// is no longer `wanted`.
void LoadLibrary(const RemoteProcess& process, const std::function<bool()>& wanted);

}  // namespace profd
