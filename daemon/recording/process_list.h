#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/sources/kernel/kernel_feed.h"
#include "daemon/sources/services.h"

namespace profd {

// A recording's processes, in memory that does not grow with the number of processes that have come
// and gone: those with nothing recorded are dropped, and past a limit the rest are merged into
// one for each program and cgroup, but for the one with the highest peak.
class ProcessList {
 public:
  static constexpr size_t kMaxEndedProcesses = 1000;

  ProcessList(Services& services, const RecordingSettings& settings)
      : services_(services), settings_(settings) {}

  std::shared_ptr<TracedProcess> Add(uint32_t id, Process process, Labels labels);
  void Remove(uint32_t id);
  // Its last counts may still be on their way.
  void NoteEnded(uint32_t id);
  // Call it only just after the counts have been read.
  void Retire();

  // Null once the process has been retired or removed.
  KernelFeed* Feed(uint32_t id);
  // The first is the one that was added first.
  std::vector<std::shared_ptr<TracedProcess>> All() const;

 private:
  struct Merged {
    std::shared_ptr<TracedProcess> traced;
  };
  struct Live {
    uint64_t order;
    std::shared_ptr<TracedProcess> traced;
    KernelFeed feed;
  };

  void Keep(uint64_t order, const std::shared_ptr<TracedProcess>& traced);
  void Merge(const TracedProcess& traced);

  Services& services_;
  const RecordingSettings& settings_;
  uint64_t added_ = 0;
  std::map<uint32_t, Live> live_;
  std::deque<std::pair<int64_t /*time*/, uint32_t>> ending_;
  std::map<uint64_t /*order*/, std::shared_ptr<TracedProcess>> ended_;
  uint64_t highest_peak_ = 0;              // Of the ended processes.
  std::optional<uint64_t> kept_for_peak_;  // The order of the one that is past the limit.
  std::map<std::pair<std::string, Labels>, Merged> merged_;
};

}  // namespace profd
