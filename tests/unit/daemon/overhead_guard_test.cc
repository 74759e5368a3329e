#include "daemon/sources/overhead_guard.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <functional>
#include <random>
#include <vector>

namespace profd {
namespace {

constexpr int64_t kTick = kMillisecond;
constexpr int64_t kReaction = 30 * kMillisecond;
constexpr int kTicksToRemove = 3;
constexpr double kShare = 0.05;

// Both are shares of one CPU.
struct Load {
  double own = 0;
  double probes = 0;  // What they cost while they are in place.
};

struct GuardedRun {
  int64_t first_cost = 0;    // Until the first removal.
  int64_t worst_excess = 0;  // Over the budget, in any five seconds.
  double share = 0;          // Of the processes' own CPU time, over the whole run.
  int removals = 0;
  int windows = 0;
};

GuardedRun SimulateMinute(const std::function<Load(int tick)>& load_at, bool busy = false) {
  OverheadGuard guard(kShare, kReaction, busy, {});
  GuardedRun run;
  std::vector<OverheadGuard::Reading> readings{{}};
  OverheadGuard::Reading opened;
  bool probed = true;
  int removing = 0;
  for (int tick = 1; tick <= 60 * kSecond / kTick; tick++) {
    const Load load = load_at(tick);
    const int64_t cost = probed || removing > 0 ? static_cast<int64_t>(load.probes * kTick) : 0;
    const OverheadGuard::Reading now{
        tick * kTick, readings.back().cost + cost,
        readings.back().cpu + cost + static_cast<int64_t>(load.own * kTick)};
    readings.push_back(now);
    guard.Add(now);
    const OverheadGuard::Reading& before =
        readings[std::max<int64_t>(0, tick - OverheadGuard::kSpan / kTick)];
    const int64_t spent = now.cost - before.cost;
    const int64_t budget =
        std::max(OverheadGuard::kSpan / 100, (now.cpu - before.cpu - spent) / 20);
    if (cost > 0) run.worst_excess = std::max(run.worst_excess, spent - budget);
    if (run.windows == 0) run.first_cost = now.cost;
    if (removing > 0) {
      if (--removing == 0 && run.windows > 0) guard.NoteWindow(opened);
    } else if (probed &&
               (run.windows == 0 ? guard.IsAtRisk()
                                 : now.cost - opened.cost >= OverheadGuard::kWindowCost)) {
      probed = false;
      removing = kTicksToRemove;
      run.removals++;
    } else if (!probed && guard.MayOpenWindow()) {
      probed = true;
      opened = now;
      run.windows++;
    }
  }
  const OverheadGuard::Reading& last = readings.back();
  run.share = static_cast<double>(last.cost) / static_cast<double>(last.cpu - last.cost);
  return run;
}

TEST_CASE("probes that cost less than their share of the processes' CPU time stay") {
  CHECK(SimulateMinute([](int) { return Load{1, 0.047}; }, /*busy=*/true).removals == 0);
  CHECK(SimulateMinute([](int) { return Load{8, 0.3}; }).removals == 0);
  CHECK(SimulateMinute(
            [](int tick) {
              return Load{1, tick % 10'000 > 9850 ? 0.9 : 0};
            },
            /*busy=*/true)
            .removals == 0);
}

TEST_CASE("a quiet service may spend 1% of a CPU, also in bursts, and no more") {
  CHECK(SimulateMinute([](int) { return Load{0.001, 0.009}; }).removals == 0);
  CHECK(SimulateMinute([](int tick) { return Load{0, tick % 6000 < 20 ? 1.0 : 0}; }).removals == 0);
  CHECK(SimulateMinute([](int) { return Load{0.1, 0.02}; }).removals > 0);
}

TEST_CASE("a steady flood is seen in many windows, within the budget") {
  for (const double rate : {0.06, 0.3, 0.95, 2.0}) {
    CAPTURE(rate);
    const GuardedRun run = SimulateMinute([rate](int) { return Load{1, rate}; });
    CHECK(run.worst_excess <= 0);
    CHECK(run.share <= kShare);
    CHECK(run.windows >= 100);
  }
}

TEST_CASE("a busy server is not stalled by the first probes") {
  CHECK(SimulateMinute(
            [](int) {
              return Load{0.1, 0.9};
            },
            /*busy=*/true)
            .first_cost < 6 * kMillisecond);
}

TEST_CASE("a load that changes at random stays within the budget and one reaction") {
  for (unsigned seed = 0; seed < 20; seed++) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    std::uniform_real_distribution uniform;
    Load load;
    const GuardedRun run = SimulateMinute([&](int) {
      if (random() % 1000 == 0) load = {uniform(random), std::pow(uniform(random), 3)};
      return load;
    });
    CHECK(run.worst_excess <= kReaction);
  }
}

}  // namespace
}  // namespace profd
