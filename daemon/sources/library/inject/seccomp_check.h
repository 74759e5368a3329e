#pragma once

#include <linux/filter.h>
#include <sys/types.h>

#include <span>

namespace profd {

// Whether the filter allows this call or only makes it fail, whatever its arguments.
bool IsHarmless(std::span<const sock_filter> filter, int system_call);

// Throws an Error if a seccomp filter of this traced, stopped thread could kill or trap it for a
// call that the library needs, or if its filters cannot be read. `alone` says that it is the only
// thread.
void CheckSeccomp(pid_t tid, bool alone);

}  // namespace profd
