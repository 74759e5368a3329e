#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>

#include "common/unique_fd.h"

namespace profd {

// No descriptor, with errno set, on failure. -1 stands for any thread, or any CPU.
UniqueFd OpenPerfEvent(perf_event_attr attributes, pid_t thread, int cpu);
UniqueFd OpenCgroupPerfEvent(perf_event_attr attributes, const UniqueFd& cgroup, int cpu);

// Runs the program on each of the event's samples, until the link that is returned is closed.
UniqueFd LinkProgram(int program, const UniqueFd& event, uint64_t cookie);

// Some may be offline, and then refuse events with ENODEV.
int CpuCount();

}  // namespace profd
