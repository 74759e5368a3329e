#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "daemon/model/traced_process.h"

namespace profd {

// Reads the RSS of a recording's processes, ever more seldom, and says when --resident is due for
// a reading. Thread-safe.
class RssPoller {
 public:
  // Takes readings of these processes, and returns when it has them.
  using Splitter = std::function<void(const std::set<pid_t>&)>;

  explicit RssPoller(const RecordingSettings& settings) : settings_(settings) {}

  void Add(const std::shared_ptr<TracedProcess>& traced);
  void Remove(const TracedProcess& traced);
  // Gives the RSS, or 0 if the process is gone.
  uint64_t Read(TracedProcess& traced) const;

  // `split` runs on its own thread.
  void Start(Splitter split);
  void Stop() { thread_ = {}; }

 private:
  void Run(const std::stop_token& stop, const Splitter& split);
  // Gives the processes that have grown since their last split, or else all that live.
  std::set<pid_t> ReadAll(bool only_grown) const;

  const RecordingSettings& settings_;
  mutable std::mutex mutex_;
  std::map<uint32_t /*serial*/, std::shared_ptr<TracedProcess>> processes_;
  std::jthread thread_;
};

}  // namespace profd
