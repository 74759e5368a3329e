#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "common/protocol.h"
#include "daemon/collection/config.h"

namespace profd {

// Returns the schedule's first start at or after `time`, in Unix nanoseconds. Starts are `every`
// apart, at an offset derived from the host's and the schedule's names. So a restart keeps the same
// times, and a fleet's runs are spread over the period.
int64_t NextStart(const Schedule& schedule, int64_t time);

// Runs one schedule on its own thread, so its runs never overlap. A late run is shortened, or
// skipped if more than half of its time has passed. The destructor ends the current run early.
class ScheduleRunner {
 public:
  // Records and stores. Returns false if there were no samples; throws on a failure.
  using Job =
      std::function<bool(const Schedule&, std::chrono::nanoseconds, const std::stop_token&)>;

  ScheduleRunner(Schedule schedule, Job job);

  const Schedule& schedule() const { return schedule_; }
  ScheduleStatus Status() const;
  void RequestStop() { thread_.request_stop(); }

 private:
  void Run(const std::stop_token& stop);
  void RunOnce(int64_t duration_ns, const std::stop_token& stop);

  const Schedule schedule_;
  const Job job_;
  mutable std::mutex mutex_;
  std::condition_variable_any stopped_;
  ScheduleStatus status_;
  std::jthread thread_;
};

}  // namespace profd
