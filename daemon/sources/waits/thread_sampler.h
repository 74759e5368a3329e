#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "daemon/sources/kernel/kernel.h"

namespace profd {

// Has the kernel pass over all the threads of a recording's processes, on a timer. The findings
// come through the ring. It slows down until it takes a small share of one CPU.
class ThreadSampler {
 public:
  struct Hooks {
    std::function<std::vector<pid_t>()> live_processes;
    std::function<bool()> has_seen_lock;
    std::function<void(const std::string& reason)> note_failure;
  };

  // Throws if the kernel cannot do it. The hooks run on its own thread.
  ThreadSampler(Kernel& kernel, uint32_t recording, uint32_t frequency, Hooks hooks);

  void Start();
  void Stop();
  // The mean time between passes so far. Thread-safe.
  int64_t mean_interval_ns() const { return mean_interval_ns_; }

 private:
  void Run(const std::stop_token& stop);
  void Pass();
  void FollowLocks(int64_t age);

  Kernel& kernel_;
  const uint32_t recording_;
  const int64_t least_interval_ns_;
  const Hooks hooks_;
  std::shared_ptr<void> release_watch_;
  std::map<pid_t, UniqueFd> iterators_;
  std::atomic<int64_t> mean_interval_ns_;
  std::jthread thread_;
};

}  // namespace profd
