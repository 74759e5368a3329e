#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "common/protocol.h"
#include "daemon/kernel/mapping_watch.h"
#include "daemon/kernel_feed.h"
#include "daemon/report/recorded.h"
#include "daemon/target.h"

namespace profd {

// A recording under way: its processes, and the images that they run or have run.
class Recording {
 public:
  Recording(Services& services, RecordingSettings settings);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  // Throws if any of the processes cannot be recorded.
  void Start(std::span<const pid_t> pids);

  bool Records(pid_t pid) const { return targets_.contains(pid); }
  bool HasImage(uint32_t image) const { return feeds_.contains(image); }
  bool has_targets() const { return !targets_.empty(); }

  // These take only what belongs to one of this recording's images.
  void Handle(const event_header& event);
  void AddCount(const count_key& key, const count_value& value);

  // Keeps up with the code that the processes map. Call it after each batch of events.
  void Refresh();

  // Stops all counting; events already sent may follow. The probes are still to be removed, by
  // destroying them.
  std::vector<std::unique_ptr<ProcessProbes>> Stop();

  // Fills in all but the ID, the state and the PIDs.
  void Describe(RecordingInfo& info) const;
  Recorded Read();

 private:
  std::shared_ptr<Image> AddImage(uint32_t id, Process process);
  Target* FindTarget(const event_header& event);
  void TakeMappings(Target& target);
  void OnFork(Target& parent, const process_event& event);
  void OnExec(Target& target, const process_event& event);
  void OnExit(Target& target, const process_event& event);
  int64_t Duration() const;

  Services& services_;
  RecordingSettings settings_;
  Provenance provenance_;
  int64_t started_ = 0;  // When all was in place.
  int64_t ended_ = 0;
  std::vector<UniqueFd> samplers_;
  MappingWatch mapping_watch_;
  std::vector<std::shared_ptr<Image>> images_;
  std::map<uint32_t, KernelFeed> feeds_;  // By image.
  std::map<pid_t, Target> targets_;
};

}  // namespace profd
