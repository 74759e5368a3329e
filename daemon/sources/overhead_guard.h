#pragma once

#include <cstdint>
#include <deque>

#include "common/clock.h"

namespace profd {

// The arithmetic of --max-overhead. Over any five seconds, tracing may cost a share of the CPU time
// that the recorded processes spend on their own work. So that a quiet service can still be traced,
// it may always cost a fifth of that share of one CPU. This class only decides. OverheadGovernor
// measures the cost and moves the probes.
class OverheadGuard {
 public:
  static constexpr int64_t kSpan = 5 * kSecond;
  // What one window should cost. A request that meets a window is delayed by about this much.
  static constexpr int64_t kWindowCost = 2 * kMillisecond;

  struct Reading {
    int64_t time = 0;
    int64_t cost = 0;  // All that tracing has cost so far.
    int64_t cpu = 0;   // The processes' CPU time so far, that cost included.
  };

  // `reaction` is how long tracing may go on costing after the budget is found at risk. Processes
  // that are `busy` must earn even the floor, since using it up at once would stall their clients.
  OverheadGuard(double share, int64_t reaction, bool busy, Reading first);

  void Add(Reading reading);

  // Whether tracing must stop now to stay within the budget.
  bool IsAtRisk() const;
  // Whether its cost so far, if it went on, would put the budget at risk.
  bool OutspendsIncome() const;

  // For after it has stopped.
  bool MayOpenWindow() const;
  // The window began at `opened`, and the latest reading follows the removal of its probes.
  void NoteWindow(Reading opened);

 private:
  int64_t Spent() const { return readings_.back().cost - readings_.front().cost; }
  int64_t OwnCpu() const { return readings_.back().cpu - readings_.front().cpu - Spent(); }
  int64_t Budget() const;
  // As a share of one CPU.
  double Income() const;

  const double share_;
  const int64_t reaction_;
  const bool busy_;
  const int64_t began_;
  std::deque<Reading> readings_;
  int64_t next_window_cost_ = kWindowCost;
  int64_t rest_until_ = 0;
};

}  // namespace profd
