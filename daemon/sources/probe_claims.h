#pragma once

#include <sys/types.h>

#include <mutex>
#include <set>

namespace profd {

// A process's allocations and calls can be counted for only one recording at a time. Thread-safe.
class ProbeClaims {
 public:
  // False if another recording has the process.
  bool Claim(pid_t pid) {
    const std::lock_guard lock(mutex_);
    return claimed_.insert(pid).second;
  }

  void Release(pid_t pid) {
    const std::lock_guard lock(mutex_);
    claimed_.erase(pid);
  }

 private:
  std::mutex mutex_;
  std::set<pid_t> claimed_;
};

}  // namespace profd
