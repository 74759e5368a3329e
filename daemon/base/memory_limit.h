#pragma once

#include <cstdint>
#include <string>

namespace profd {

// The most memory that this process and its children should use.
//
// That is the lowest limit of its cgroup and those above it. If its parent is in the same cgroup,
// as that of a private daemon is, it is half of that: the profiled command needs the rest. Without
// a limit, it is a quarter of the machine's memory. A test gives a `root` with its own /proc.
uint64_t ReadMemoryLimit(const std::string& root = "");

}  // namespace profd
