#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "common/protocol.h"
#include "daemon/recording/recording.h"
#include "daemon/report/saved_report.h"

namespace profd {

struct ListedRecording {
  RecordingInfo info;  // With our PIDs. No ID if it is a schedule's, which nobody may ask for.
  Peer owner;
  std::vector<pid_t> owner_pids;
  std::unique_ptr<Recording> active;
  std::shared_ptr<SavedReport> finished;
  int64_t finished_at = 0;  // By Now().
};

// The recordings, oldest first, and who may see which.
class RecordingList {
 public:
  // For root, and again for all other users together. Past either, those that ended first go.
  static constexpr size_t kMaxStored = 256;
  static constexpr size_t kMaxStoredBytes = size_t{64} << 20;
  static constexpr size_t kUsersSharing = 8;  // One user may have this fraction.

  std::list<ListedRecording>& all() { return entries_; }

  // By ID or PID, or for an empty name the peer's latest. Throws if they may see none such.
  // A detach means one that is still recording, if there is any.
  ListedRecording& Find(const Request& request, const Peer& peer);
  std::vector<RecordingInfo> DescribeAll(const Peer& peer);
  void Evict();

 private:
  std::list<ListedRecording> entries_;
};

RecordingInfo Describe(ListedRecording& entry, const Peer& peer);

}  // namespace profd
