#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>
#include <string>

#include "daemon/model/traced_process.h"
#include "daemon/sources/kernel/mapping_watch.h"

namespace profd {

// The kernel switches the perf events that report a process's mappings in and out with its threads,
// at up to a microsecond each time. So a process that switches often loses them, for as long as it
// maps no code and starts no process. /proc tells of the first new code. Thread-safe.
class WatchRelief {
 public:
  WatchRelief(MappingWatch& watch, const RecordingSettings& settings)
      : watch_(watch), settings_(settings) {}

  // Measures how often the process has switched since the last call, and acts on that.
  void Review(const TracedProcess& traced);
  // Each of these gives the events back for good, and tells whether the process had lost them.
  bool Resume(pid_t pid);
  bool ResumeIfCodeChanged(pid_t pid);
  void Forget(pid_t pid);

 private:
  enum class State : uint8_t { kWatched, kRelieved, kNeedsWatch };
  struct Reading {
    State state = State::kWatched;
    int64_t time = 0;
    int64_t switches = 0;
    std::string code_size;
  };

  MappingWatch& watch_;
  const RecordingSettings& settings_;
  std::mutex mutex_;
  std::map<pid_t, Reading> readings_;
};

}  // namespace profd
