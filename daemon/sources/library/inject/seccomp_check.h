#pragma once

#include <linux/filter.h>
#include <sys/types.h>

#include <span>

namespace profd {

// Whether the filter, given any arguments, lets this call through or merely fails it.
bool IsHarmless(std::span<const sock_filter> filter, int system_call);

// Throws an Error if a filter of this traced, stopped thread could punish it for what loading and
// running the library takes, or if its filters cannot be read. `alone`: it is the only thread.
void CheckSeccomp(pid_t tid, bool alone);

}  // namespace profd
