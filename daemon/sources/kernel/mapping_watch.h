#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "common/unique_fd.h"
#include "daemon/base/proc.h"
#include "daemon/sources/kernel/shared_pages.h"

namespace profd {

// The kernel's reports of code being mapped in the watched processes. Unlike /proc, they outlive
// a process and tell when. Some may be missed, so /proc remains the last resort. Thread-safe.
class MappingWatch {
 public:
  // Covers the threads there are, up to a limit, and those that they start.
  void Watch(pid_t pid, bool with_children);

  // Covers a cgroup, or without one the whole machine, in place of all that was covered.
  void WatchScope(const UniqueFd& cgroup);

  void Poll();
  bool has_lost_reports() const { return has_lost_reports_; }
  // The processes of which reports have come since the last call.
  std::set<pid_t> TakeNews();

  // Polls, and gives the reports about the process's present program.
  std::vector<MappingReport> Take(pid_t pid);
  // Moves on past the last exec that began by `time`. False if none was reported.
  bool PassExec(pid_t pid, int64_t time);
  // Drops the reports up to `time`: of one process, or of all.
  void Forget(pid_t pid, int64_t time);
  void Expire(int64_t time);

 private:
  struct Ring {
    int event = -1;
    SharedPages pages;
  };

  void ReadRings();
  void Drop(pid_t pid, int64_t time);
  void Keep(UniqueFd event, int cpu);

  std::mutex mutex_;
  std::vector<UniqueFd> events_;
  std::map<int, Ring> rings_;  // By CPU.
  std::map<pid_t, std::vector<MappingReport>> waiting_;
  std::set<pid_t> news_;
  std::atomic<bool> has_lost_reports_ = false;
};

}  // namespace profd
