#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "daemon/model/traced_process.h"
#include "daemon/sources/services.h"

namespace profd {

// A recording's processes, in memory that does not grow with the number of processes that have come
// and gone: those with nothing recorded are dropped, and past a limit the rest are merged into
// one for each program and cgroup, except the one with the highest peak. Thread-safe.
class ProcessList {
 public:
  static constexpr size_t kMaxEndedProcesses = 1000;

  ProcessList(Services& services, const RecordingSettings& settings)
      : services_(services), settings_(settings) {}

  void Add(const std::shared_ptr<TracedProcess>& traced, int64_t began);
  // The process has ended, and all its counts are in.
  void Retire(uint32_t serial);

  // In the order in which they began.
  std::vector<std::shared_ptr<TracedProcess>> All() const;
  // While this is held, no count moves from one process to another.
  [[nodiscard]] std::unique_lock<std::mutex> PreventMerging() {
    return std::unique_lock(merge_mutex_);
  }

 private:
  using Order = std::pair<int64_t /*began*/, uint32_t /*serial*/>;

  // Gives the process that must be merged instead of kept, if any.
  std::optional<Order> Keep(Order order, uint64_t peak);
  void Merge(const TracedProcess& traced);

  Services& services_;
  const RecordingSettings& settings_;

  std::mutex merge_mutex_;  // For the next four. It is taken before `mutex_`.
  std::map<std::pair<std::string, Labels>, std::shared_ptr<TracedProcess>> merged_;
  size_t ended_count_ = 0;
  uint64_t highest_peak_ = 0;           // Of the ended processes.
  std::optional<Order> kept_for_peak_;  // The one that is past the limit.

  mutable std::mutex mutex_;  // For the rest. It is never held for long.
  std::map<Order, std::shared_ptr<TracedProcess>> listed_;
  std::map<uint32_t, Order> unretired_;
  std::vector<std::shared_ptr<TracedProcess>> merged_processes_;
};

}  // namespace profd
