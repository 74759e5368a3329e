#pragma once

#include <sys/user.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "daemon/library/remote_process.h"
#include "unwind/row.h"

namespace profd {

// What the daemon knows of a process's code.
struct CodeKnowledge {
  std::function<bool()> is_current;  // The process still runs the program that was attached to.
  std::function<unwind_rule(uint64_t address)> rule_at;
  std::function<bool(uint64_t address)> is_in_allocator;
};

// Whether a stopped thread can call dlopen: it holds none of the locks that this takes, is not in
// a signal handler, and has room on its own stack.
bool IsAtSafePoint(const RemoteProcess& process, const std::vector<MemoryArea>& areas,
                   const CodeKnowledge& code, const user_regs_struct& registers);

}  // namespace profd
