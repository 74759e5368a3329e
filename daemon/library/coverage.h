#pragma once

// Whether the library can see all of an image's allocations. An objection is the reason why not,
// as in "it is statically linked", or empty.

#include <string>

#include "daemon/image.h"
#include "daemon/library/remote_control.h"
#include "daemon/library/remote_process.h"

namespace profd {

bool HasLibrary(const Image& image);

std::string ObjectionToLibrary(const Image& image);
std::string ObjectionToInjecting(const Image& image);
// To starting a session in a running process.
std::string ObjectionToWaking(const Image& image, const RemoteProcess& process);

// Names an allocator whose calls pass the library by, given the state that it had at `time`.
// The library still sees the calls of the others.
std::string FindMissedAllocator(const Image& image, const ControlState& state, int64_t time);

}  // namespace profd
