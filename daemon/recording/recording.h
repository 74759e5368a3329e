#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "common/protocol.h"
#include "daemon/base/cgroups.h"
#include "daemon/recording/membership.h"
#include "daemon/recording/process_list.h"
#include "daemon/recording/target.h"
#include "daemon/report/recorded.h"
#include "daemon/sources/kernel/mapping_watch.h"

namespace profd {

// A recording under way: its processes, and the processes that they run or have run.
class Recording {
 public:
  // Takes all but the PIDs from the request.
  Recording(Services& services, const Request& request, const Peer& owner);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  // Throws if any of the processes cannot be recorded. An open scope finds its own.
  void Start(std::span<const HeldProcess> processes);

  uint32_t number() const { return settings_.number; }
  bool Records(pid_t pid) const { return targets_.contains(pid); }
  const std::shared_ptr<TracedProcess>& ProcessOf(pid_t pid) const {
    return targets_.at(pid).traced();
  }
  bool IsOver() const { return !membership_.is_open() && targets_.empty(); }

  void Handle(const event_header& event);
  void Note(const Caveat& caveat);
  // False if the process is not one of this recording's.
  bool AddCount(const count_key& key, const count_value& value);

  // Keeps up with the code that the processes map. Call it after each batch of events.
  void Refresh();
  // Call it about once a second, just after the counts have been read.
  void Housekeep();

  // Stops all counting; events already sent may follow. The probes are still to be removed, by
  // destroying them.
  std::vector<std::unique_ptr<ProcessProbes>> Stop();

  // Fills in all but the ID, the state and the PIDs.
  void Describe(RecordingInfo& info) const;
  Recorded Read();

 private:
  void Attach(const HeldProcess& process);
  void AttachMembers();
  void WatchScope();
  void FollowCgroup();
  void TakeMappings(Target& target);
  void FollowMappings(TracedProcess& traced);
  Target& TargetFor(pid_t pid);
  void Begin(const std::shared_ptr<TracedProcess>& traced, HeapSources::Birth birth);
  void OnAdopt(const process_event& event);
  void OnFork(Target& parent, const process_event& event);
  void OnExec(const process_event& event);
  void OnExit(Target& target, const process_event& event);
  void EndVanishedTargets();
  int64_t Duration() const;

  Services& services_;
  Membership membership_;
  RecordingSettings settings_;
  Provenance provenance_;
  int64_t started_ = 0;  // When all was in place.
  int64_t ended_ = 0;
  int64_t last_housekeeping_ = 0;
  int64_t cgroup_checked_ = 0;
  std::vector<UniqueFd> samplers_;
  MappingWatch mapping_watch_{services_.kernel.NewMappingSource()};
  CgroupLabels cgroup_labels_;
  ProcessList traced_{services_, settings_};
  std::map<pid_t, Target> targets_;
  std::set<pid_t> changed_;      // Since the last Refresh.
  std::set<uint32_t> vanished_;  // Processes that the kernel had dropped at the last Housekeep.
  std::vector<Caveat> caveats_;
  uint64_t processes_ = 0;  // All that were ever recorded.
  bool stopped_ = false;
};

}  // namespace profd
