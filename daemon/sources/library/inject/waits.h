#pragma once

// Stopping a thread can disturb the system call that it sleeps in. This file classifies those calls
// and repairs them.

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>

#include "daemon/sources/library/remote_process.h"
#include "processor/daemon/stopped_thread.h"

namespace profd {

using processor::ThreadRegisters;

// Ordered from the safest thread to stop to the least safe.
enum class ThreadActivity {
  kWaiting,      // The kernel resumes the call as if nothing had happened.
  kTimedWait,    // The call starts again, and its timeout must be shortened.
  kRunning,      // It may be about to begin a call that a stop would cut short.
  kUnstoppable,  // It is in such a call, or is gone.
};

struct ThreadStatus {
  ThreadActivity activity = ThreadActivity::kUnstoppable;
  uint64_t stack_pointer = 0;  // 0 while it runs.
  int64_t call = -1;
  uint64_t first_argument = 0;
};

// Whether the call blocks before it has any effect, so that it can safely restart. An interrupted
// write, for example, would return a short count instead.
bool IsWait(int64_t number, const std::array<uint64_t, 6>& arguments);

ThreadStatus ReadThreadStatus(pid_t tid);

// Measures how long a thread has slept, from the scheduler's statistics. It may underestimate.
class SleepTimer {
 public:
  // Call just before stopping the thread.
  explicit SleepTimer(pid_t tid);
  // Call once it has stopped. 0 if that is not known.
  int64_t Elapsed() const;

 private:
  pid_t tid_;
  int64_t switches_ = -1;
  int64_t began_ns_ = 0;
};

// epoll_wait and a few other calls fail on any stop. Returns the registers with which such a call
// starts again, for what is left of its timeout; nothing for any other thread.
std::optional<ThreadRegisters> RepairWait(const RemoteProcess& process, ThreadRegisters registers,
                                          int64_t elapsed_ns, const MappedCode& libc_code);

// RepairWait may use this much of the stack, below the red zone.
inline constexpr uint64_t kRepairBytes = sizeof(timespec);

}  // namespace profd
