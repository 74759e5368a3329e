#pragma once

// The daemon's part in `profctl run`'s preloading.

#include <sys/types.h>

#include <string>
#include <thread>

#include "common/unique_fd.h"
#include "daemon/sources/library/remote_process.h"

namespace profd {

// While this exists, the programs that a launched process starts wait for the daemon before their
// first allocation. A thread renews the lock's heartbeat, so that they can detect a stopped daemon.
// It does nothing if the process's environment does not preload the library.
class RunLock {
 public:
  explicit RunLock(pid_t pid);

 private:
  bool Renew() const;

  UniqueFd file_;
  off_t offset_;
  std::jthread thread_;
};

// Whether the library would be mapped by now if it were to be preloaded.
bool IsPastPreloading(const RemoteProcess& process);

std::string WhyNotPreloaded(pid_t pid);

}  // namespace profd
