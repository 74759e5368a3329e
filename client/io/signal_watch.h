#pragma once

#include <csignal>
#include <initializer_list>

#include "common/unique_fd.h"

namespace profd {

// While this object exists, the given signals are read from a descriptor instead of being
// delivered. A signal that was ignored at start-up, as under nohup, stays ignored. Create it before
// any thread.
class SignalWatch {
 public:
  explicit SignalWatch(std::initializer_list<int> signals);
  ~SignalWatch();

  int fd() const { return fd_.get(); }
  // The next signal, or 0 if none comes in time.
  int Take(int timeout_ms = 0) const;

 private:
  sigset_t original_mask_{};
  UniqueFd fd_;
};

}  // namespace profd
