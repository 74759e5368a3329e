#include "daemon/collection/schedule_runner.h"

#include <algorithm>

#include "daemon/base/log.h"
#include "fleet/hash.h"
#include "fleet/labels.h"

namespace profd {

int64_t NextStart(const Schedule& schedule, int64_t time) {
  const int64_t every = schedule.every_ns;
  const auto offset = static_cast<int64_t>(
      StableHash(schedule.labels.at(kHostLabel) + "\n" + schedule.name) % uint64_t(every));
  return time + ((offset - time) % every + every) % every;
}

ScheduleRunner::ScheduleRunner(Schedule schedule, Job job)
    : schedule_(std::move(schedule)),
      job_(std::move(job)),
      status_{.name = schedule_.name, .next_start_ns = NextStart(schedule_, Now(CLOCK_REALTIME))},
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

ScheduleStatus ScheduleRunner::Status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

void ScheduleRunner::Run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  int64_t& next = status_.next_start_ns;
  while (!stop.stop_requested()) {
    const int64_t now = Now(CLOCK_REALTIME);
    if (now < next) {
      next = std::min(next, NextStart(schedule_, now));  // The clock may have been set back.
      stopped_.wait_for(lock, stop, std::chrono::nanoseconds(next - now), [] { return false; });
    } else if (now - next > schedule_.duration_ns / 2) {
      const int64_t feasible = NextStart(schedule_, now - schedule_.duration_ns / 2);
      status_.skipped += (feasible - next) / schedule_.every_ns;
      next = feasible;
    } else {
      const int64_t end = next + schedule_.duration_ns;
      next += schedule_.every_ns;
      status_.last_start_ns = now;
      status_.running = true;
      lock.unlock();
      RunOnce(end - now, stop);
      lock.lock();
    }
  }
}

void ScheduleRunner::RunOnce(int64_t duration_ns, const std::stop_token& stop) {
  std::string error;
  bool stored = false;
  try {
    stored = job_(schedule_, std::chrono::nanoseconds(duration_ns), stop);
  } catch (const std::exception& failure) {
    error = failure.what();
    LogWarning("schedule " + schedule_.name + ": " + error);
  }
  const std::lock_guard lock(mutex_);
  status_.running = false;
  ++(stored ? status_.stored : error.empty() ? status_.empty : status_.failed);
  status_.error = error;
}

}  // namespace profd
