#pragma once

#include <sys/types.h>

#include <mutex>
#include <set>
#include <vector>

namespace profd {

// The loop's list of a recording's live processes, for threads that must not wait for the loop.
class LiveProcesses {
 public:
  void Add(pid_t pid) {
    const std::lock_guard lock(mutex_);
    pids_.insert(pid);
  }
  void Remove(pid_t pid) {
    const std::lock_guard lock(mutex_);
    pids_.erase(pid);
  }
  std::vector<pid_t> All() const {
    const std::lock_guard lock(mutex_);
    return {pids_.begin(), pids_.end()};
  }

 private:
  mutable std::mutex mutex_;
  std::set<pid_t> pids_;
};

}  // namespace profd
