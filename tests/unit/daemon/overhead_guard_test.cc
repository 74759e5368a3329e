#include "daemon/sources/uprobes/overhead_guard.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <functional>
#include <random>
#include <vector>

namespace profd {
namespace {

constexpr int64_t kTick = 10 * kMillisecond;
constexpr int64_t kReaction = 60 * kMillisecond;
constexpr int kTicksToRemove = 3;
constexpr double kShare = 0.05;

struct GuardedRun {
  double worst_share = 0;  // Over any five seconds.
  int removals = 0;
  int windows = 0;
};

// `rate` gives the share of a CPU that the probes would cost at each tick.
GuardedRun SimulateMinute(const std::function<double(int tick)>& rate) {
  OverheadGuard guard(kShare, kReaction, 0);
  GuardedRun run;
  std::vector<int64_t> costs{0};
  bool probed = true;
  int removing = 0;
  for (int tick = 1; tick <= 60 * kSecond / kTick; tick++) {
    const bool costs_now = probed || removing > 0;
    costs.push_back(costs.back() + (costs_now ? static_cast<int64_t>(rate(tick) * kTick) : 0));
    const int64_t before = costs[std::max<int64_t>(0, tick - OverheadGuard::kSpan / kTick)];
    run.worst_share = std::max(run.worst_share,
                               static_cast<double>(costs.back() - before) / OverheadGuard::kSpan);
    if (removing > 0 && --removing > 0) continue;
    const OverheadGuard::Action action = guard.Tick(tick * kTick, costs.back());
    if (action == OverheadGuard::Action::kRemove) {
      probed = false;
      removing = kTicksToRemove;
      run.removals++;
    } else if (action == OverheadGuard::Action::kOpenWindow) {
      probed = true;
      run.windows++;
    }
  }
  return run;
}

TEST_CASE("probes that cost less than the budget stay, also through a burst") {
  CHECK(SimulateMinute([](int) { return 0.047; }).removals == 0);
  CHECK(SimulateMinute([](int tick) { return tick % 1000 < 15 ? 0.9 : 0.0; }).removals == 0);
}

TEST_CASE("a steady flood is seen in many windows, within the budget") {
  for (const double rate : {0.06, 0.3, 0.95, 2.0}) {
    CAPTURE(rate);
    const GuardedRun run = SimulateMinute([rate](int) { return rate; });
    CHECK(run.worst_share <= kShare);
    CHECK(run.windows >= 8);
  }
}

TEST_CASE("a load that changes at random stays within the budget and one reaction") {
  for (unsigned seed = 0; seed < 100; seed++) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    double rate = 0;
    const GuardedRun run = SimulateMinute([&](int) {
      if (random() % 100 == 0) rate = std::pow(std::uniform_real_distribution()(random), 3);
      return rate;
    });
    CHECK(run.worst_share <= kShare + static_cast<double>(kReaction) / OverheadGuard::kSpan);
  }
}

}  // namespace
}  // namespace profd
