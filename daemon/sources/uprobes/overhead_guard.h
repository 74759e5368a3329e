#pragma once

#include <cstdint>
#include <deque>

#include "common/clock.h"

namespace profd {

// Decides when probes may be in place, so that over any five seconds they cost a process at most a
// given share of one CPU. They stay in place until that budget is at risk, and after that are
// inserted only for short windows. This class only decides. The caller measures the cost and moves
// the probes.
class OverheadGuard {
 public:
  static constexpr int64_t kSpan = 5 * kSecond;
  enum class Action { kNone, kRemove, kOpenWindow };

  // `reaction` is how long probes may go on costing after the budget is found at risk.
  OverheadGuard(double share, int64_t reaction, int64_t now);

  // `cost` is all that the probes have cost so far, their removal included.
  Action Tick(int64_t now, int64_t cost);

 private:
  enum class Phase { kContinuous, kRemoving, kResting, kWindow };
  struct Reading {
    int64_t time;
    int64_t cost;
  };

  // The latest reading no later than `time`, or the first.
  const Reading& ReadingAt(int64_t time) const;

  const double share_;
  const int64_t budget_;
  const int64_t reaction_;
  std::deque<Reading> readings_;
  Phase phase_ = Phase::kContinuous;
  Reading window_start_{};
  bool had_window_ = false;
  int64_t window_cost_;  // The expected cost of the next window.
  int64_t rest_until_ = 0;
};

}  // namespace profd
