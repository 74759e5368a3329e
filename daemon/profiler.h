#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "common/protocol.h"
#include "daemon/kernel/count_harvest.h"
#include "daemon/kernel/event_pump.h"
#include "daemon/peer.h"
#include "daemon/recording.h"
#include "daemon/report/saved_report.h"

namespace profd {

struct Answer {
  Reply reply;
  std::string profile;
};

// Holds the recordings, feeds them the kernel's events, and serves requests about them.
// Thread-safe: one lock covers the recordings, and frames are named outside it.
class Profiler {
 public:
  static constexpr size_t kMaxActiveRecordings = 64;
  static constexpr size_t kMaxStoredRecordings = 256;  // The oldest finished ones go first.
  static constexpr size_t kMaxPids = 1024;

  Profiler();

  // Throws an Error for the user.
  Answer Serve(const Request& request, const Peer& peer);

 private:
  struct Entry {
    RecordingInfo info;  // With our PIDs.
    Peer owner;
    std::vector<pid_t> owner_pids;
    std::unique_ptr<Recording> active;
    std::shared_ptr<SavedReport> finished;
  };

  Entry& Attach(const Request& request, const Peer& peer);
  Entry& Find(const std::string& name, const Peer& peer);
  RecordingInfo Describe(Entry& entry, const Peer& peer);
  DaemonStatus Status() const;
  size_t ActiveCount() const;

  void Run(const std::stop_token& stop);
  // With `counts`, also reads the map of counts, which is dearer.
  void CatchUp(bool counts);
  void DrainEvents(bool counts);
  Recording* RecordingOf(uint32_t image);
  std::vector<std::unique_ptr<ProcessProbes>> Finish(Entry& entry, RecordingState state);

  Services services_;
  EventPump pump_{services_.programs.ring()};
  CountHarvest harvest_{services_.programs};
  const int64_t started_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // Oldest first.
  uint32_t last_number_ = 0;
  std::jthread thread_;
};

}  // namespace profd
