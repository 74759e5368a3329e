#pragma once

#include <cstdint>
#include <optional>

#include "daemon/sources/library/inject/tracee.h"

namespace profd::processor {

// The thread has stopped just after call `number`, with EINTR as the result. Returns the call's
// first argument if the stop caused that. Returns nothing if a signal did, and its handler has just
// returned. `before` is the thread's status between the seizing and the stop.
std::optional<uint64_t> ArgumentOfCallFailedByStop(const Tracee& thread, int64_t number,
                                                   const ThreadStatus& before);

}  // namespace profd::processor
