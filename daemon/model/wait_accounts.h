#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <utility>

#include "common/wait_cause.h"
#include "daemon/model/stacks/stack_counts.h"

namespace profd {

struct ThreadStack {
  ThreadKey thread = 0;
  StackId stack = 0;

  bool operator==(const ThreadStack&) const = default;
};

struct WaitKey {
  ThreadStack waiter;
  WaitCause cause = WaitCause::kOther;
  ThreadStack holder;  // Of a lock. It has Tally::kLostStack if the holder is not known.

  bool operator==(const WaitKey&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const WaitKey& key) {
    return Hash::combine(std::move(hash), key.waiter.thread, key.waiter.stack, key.cause,
                         key.holder.thread, key.holder.stack);
  }
};

// The kernel's account of a thread's time. The kernel brings it up to date only now and then, so
// any one gain may be negative, and the next one corrects that.
struct ThreadTimes {
  ThreadTimes& operator+=(const ThreadTimes& gain) {
    running += gain.running;
    runnable += gain.runnable;
    blocked += gain.blocked;
    stolen += gain.stolen;
    return *this;
  }

  int64_t running = 0;
  int64_t runnable = 0;
  int64_t blocked = 0;
  int64_t stolen = 0;  // It did not block, yet did not run: a hypervisor or an interrupt did.
};

// What sampling the threads of one process has found.
struct WaitAccounts {
  // With the slack of the containers.
  static constexpr size_t kBytesPerEntry = 80;

  absl::flat_hash_map<WaitKey, amount> waits;  // Weighted by sampled time.
  absl::flat_hash_map<int32_t /*tid*/, ThreadTimes> threads;
};

}  // namespace profd
