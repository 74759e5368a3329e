#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <optional>

#include "daemon/model/traced_process.h"

namespace profd {

// Turns the samples of one process's threads into its Tally. A thread stays as it was last seen
// until the pass that finds it changed. It may wait for a worker. For one thread at a time.
class WaitFeed {
 public:
  explicit WaitFeed(TracedProcess& traced) : traced_(traced) {}

  void Add(const thread_event& event, StackId stack);
  void AddRelease(const release_event& event, StackId stack);
  // Charges every thread up to `time`, by Now(). All earlier events must have been added.
  void Settle(int64_t time);
  // The program has ended.
  void End(int64_t time);

  bool has_seen_lock() const { return has_seen_lock_; }

 private:
  struct Thread {
    // Its time and its account are moved on when the thread is settled.
    thread_event last{};
    WaitKey wait;            // Unless it runs.
    int64_t charged_to = 0;  // A time.
    uint64_t futex = 0;      // Of the lock that it waits for.
    // Once that has been released: until when the wait is still the releaser's doing.
    std::optional<int64_t> holder_until;
  };

  WaitCause CauseOf(const thread_event& event, StackId stack);
  std::optional<WaitCause> CauseInStack(StackId stack) const;
  std::optional<WaitCause> CauseInScript(const Interpreter& interpreter, StackId stack) const;
  void Account(const thread_event& from, const thread_event& to);
  void Extrapolate(Thread& thread, int64_t time);
  void Charge(Thread& thread, int64_t until);
  void Leave(Thread& thread, int64_t time);
  void Finish(Thread& thread, int64_t time);

  TracedProcess& traced_;
  absl::flat_hash_map<uint32_t /*tid*/, Thread> threads_;
  absl::flat_hash_map<uint64_t /*futex*/, absl::flat_hash_set<uint32_t>> lock_waiters_;
  absl::flat_hash_map<StackId, std::optional<WaitCause>> causes_;
  uint64_t first_pass_ = 0;
  bool has_ended_ = false;
  bool has_seen_lock_ = false;
};

}  // namespace profd
