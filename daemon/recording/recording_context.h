#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "common/protocol.h"
#include "daemon/base/cgroups.h"
#include "daemon/recording/event_backlog.h"
#include "daemon/recording/live_processes.h"
#include "daemon/recording/membership.h"
#include "daemon/recording/process_list.h"
#include "daemon/recording/rss_poller.h"
#include "daemon/recording/watch_relief.h"
#include "daemon/sources/kernel/mapping_watch.h"
#include "daemon/sources/overhead_governor.h"

namespace profd {

// What the threads that work for one recording share. Each part is thread-safe.
class RecordingContext {
 public:
  // Takes all but the PIDs from the request.
  RecordingContext(Services& shared, const Request& request, const Peer& owner);

  // It is not among `processes` until it is added there.
  std::shared_ptr<TracedProcess> NewProcess(uint32_t serial, Process description, Labels labels);
  void FollowMappings(TracedProcess& traced);

  // For what concerns no one process.
  void Note(const Caveat& caveat);
  std::vector<Caveat> Caveats() const;

  Services& services;
  Membership membership;
  RecordingSettings settings;  // Constant once the recording has its number.
  MappingWatch mapping_watch{services.kernel.NewMappingSource()};
  WatchRelief watch_relief{mapping_watch, settings};
  OverheadGovernor governor{services.kernel, settings};
  CgroupLabels cgroup_labels;
  ProcessList processes{services, settings};
  LiveProcesses live;
  RssPoller rss_poller{settings};
  DroppedEvents dropped;
  std::atomic<bool> has_seen_lock = false;  // Some sampled thread has waited for one.
  std::atomic<int64_t> cpu_time_ns = 0;
  std::atomic<uint64_t> process_count = 0;  // All that were ever recorded.

 private:
  void DoWithoutBpf();

  mutable std::mutex caveats_mutex_;
  std::vector<Caveat> caveats_;
};

}  // namespace profd
