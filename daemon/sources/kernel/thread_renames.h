#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>
#include <vector>

#include "bpf/shared.h"
#include "daemon/base/bpf_map.h"

namespace profd {

// Shares out the kernel's one queue of renamed threads among the watched processes. Thread-safe.
class ThreadRenames {
 public:
  struct News {
    std::vector<thread_rename> renames;  // In order.
    bool lost = false;                   // Some rename since Watch is missing.
  };

  void Bind(int watches, int queue);

  // A process has one watch, and a new one replaces it. Returns its number, for the next two.
  uint64_t Watch(pid_t pid, uint64_t stamp_address);
  void Forget(pid_t pid, uint64_t watch);
  // Has every rename that was done when the call began.
  News Take(pid_t pid, uint64_t watch);

 private:
  struct Watched {
    uint64_t number = 0;
    News news;
  };

  void EmptyQueue();

  std::mutex mutex_;
  BpfMap<uint32_t, rename_watch> watches_;
  int queue_ = -1;
  uint64_t last_watch_ = 0;
  std::map<uint32_t, Watched> watched_;
};

}  // namespace profd
