#pragma once

#include <future>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "common/protocol.h"
#include "daemon/recording/recording.h"
#include "daemon/report/saved_report.h"

namespace profd {

// The loop owns these. A request works on a copy.
struct ListedRecording {
  // With our PIDs. Nobody may ask for one without an ID: a schedule's, or one that is starting.
  RecordingInfo info;
  Peer owner;
  std::vector<pid_t> owner_pids;
  bool has_started = false;
  std::shared_ptr<Recording> recording;  // Until its last snapshot has been taken.
  // Valid once it has begun to finish, and ready once `recording` is gone.
  std::shared_future<std::shared_ptr<SavedReport>> last_report;
  int64_t finished_at = 0;  // By Now().

  bool is_active() const { return !last_report.valid(); }
  // Not for the loop, since it takes the lock of each process's Tally.
  RecordingInfo DescribeFor(const Peer& peer) const;
};

// How a request names its recording: by ID, by PID, or with no name for the peer's latest.
struct RecordingName {
  // It reads /proc, so it is not for the loop.
  RecordingName(const Request& request, const Peer& peer);

  std::string text;
  pid_t given_pid = 0;
  pid_t our_pid = 0;
  bool prefers_active = false;  // A detach means one that is still recording, if there is any.
};

// The recordings, oldest first, and who may see which. It belongs to the loop.
class RecordingList {
 public:
  // For root, and again for all other users together. Past either, those that ended first go.
  static constexpr size_t kMaxStored = 256;
  static constexpr size_t kMaxStoredBytes = size_t{64} << 20;
  static constexpr size_t kUsersSharing = 8;  // One user may have this fraction.

  using Entry = std::list<ListedRecording>::iterator;

  std::list<ListedRecording>& all() { return entries_; }

  // Gives it an ID, and makes it the latest.
  void Publish(Entry entry);
  // Throws if the peer may see none such.
  Entry Find(const RecordingName& name, const Peer& peer);
  std::vector<ListedRecording> VisibleTo(const Peer& peer) const;
  void Evict();

 private:
  std::list<ListedRecording> entries_;
  uint32_t last_id_ = 0;
};

}  // namespace profd
