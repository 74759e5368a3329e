#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>

#include "common/clock.h"
#include "daemon/base/job_pool.h"

namespace profd {

// A look at /proc that a recording repeats ever more seldom. It may read a file for each of
// thousands of threads, so its pause also grows with its cost. For the loop.
class OccasionalJob {
 public:
  void PostIfDue(JobPool& jobs, int64_t age, std::function<void()> job) {
    const int64_t pause = std::max(age / 4, kPausePerCost * cost_);
    if (Now() - posted_ < std::min(pause, kLongestPause)) return;
    posted_ = Now();
    jobs.Post([this, job = std::move(job)] {
      const int64_t began = Now(CLOCK_THREAD_CPUTIME_ID);
      job();
      cost_ = Now(CLOCK_THREAD_CPUTIME_ID) - began;
    });
  }

 private:
  static constexpr int64_t kPausePerCost = 500;
  static constexpr int64_t kLongestPause = 60 * kSecond;

  int64_t posted_ = 0;
  std::atomic<int64_t> cost_ = 0;
};

}  // namespace profd
