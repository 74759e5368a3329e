#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "common/unique_fd.h"
#include "daemon/base/proc.h"
#include "daemon/sources/kernel/mapping_source.h"

namespace profd {

// The kernel's reports of code being mapped in the watched processes. Unlike /proc, they outlive
// a process and tell when. Some may be missed, so /proc remains the last resort. Thread-safe.
class MappingWatch {
 public:
  explicit MappingWatch(std::unique_ptr<MappingSource> source) : source_(std::move(source)) {}

  // See MappingSource.
  void Watch(pid_t pid, bool with_children) { source_->Watch(pid, with_children); }
  void Unwatch(pid_t pid) { source_->Unwatch(pid); }
  void WatchScope(const UniqueFd& cgroup) { source_->WatchScope(cgroup); }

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
  void ReadRings();
  void Drop(pid_t pid, int64_t time);

  const std::unique_ptr<MappingSource> source_;
  std::mutex mutex_;
  std::map<pid_t, std::vector<MappingReport>> waiting_;
  std::set<pid_t> news_;
  std::atomic<bool> has_lost_reports_ = false;
};

}  // namespace profd
