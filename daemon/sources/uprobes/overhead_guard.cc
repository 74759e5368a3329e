#include "daemon/sources/uprobes/overhead_guard.h"

#include <algorithm>

namespace profd {
namespace {

constexpr int64_t kRateSpan = 30 * kMillisecond;
// The first tick may come at once and see a cost from earlier, so the rate is taken over at least
// this time.
constexpr int64_t kShortestRateSpan = 10 * kMillisecond;
constexpr int64_t kWindowsPerBudget = 10;
// Windows aim below the budget, because probes also have costs that we cannot measure, such as
// cache misses and locks.
constexpr double kWindowShare = 0.6;

}  // namespace

OverheadGuard::OverheadGuard(double share, int64_t reaction, int64_t now)
    : share_(share),
      budget_(static_cast<int64_t>(share * kSpan)),
      reaction_(reaction),
      readings_{{now, 0}},
      window_cost_(budget_ / 2) {}

const OverheadGuard::Reading& OverheadGuard::ReadingAt(int64_t time) const {
  const auto later = std::ranges::upper_bound(readings_, time, {}, &Reading::time);
  return later == readings_.begin() ? *later : *std::prev(later);
}

OverheadGuard::Action OverheadGuard::Tick(int64_t now, int64_t cost) {
  while (readings_.size() > 1 && readings_[1].time <= now - kSpan) readings_.pop_front();
  const int64_t spent = cost - readings_.front().cost;
  const Reading recent = ReadingAt(now - kRateSpan);
  const double rate = static_cast<double>(cost - recent.cost) /
                      static_cast<double>(std::max(now - recent.time, kShortestRateSpan));
  readings_.push_back({now, cost});
  const auto yet_to_come = static_cast<int64_t>(rate * static_cast<double>(reaction_));

  if (phase_ == Phase::kContinuous || phase_ == Phase::kWindow) {
    const bool window_spent =
        phase_ == Phase::kWindow && cost - window_start_.cost >= budget_ / kWindowsPerBudget;
    if (!window_spent && spent + yet_to_come < budget_) return Action::kNone;
    phase_ = Phase::kRemoving;
    return Action::kRemove;
  }
  if (phase_ == Phase::kRemoving) {
    phase_ = Phase::kResting;
    if (had_window_) {
      const int64_t last = cost - window_start_.cost;
      // If a window cost more than the whole budget, no other one is opened.
      window_cost_ = last > budget_ ? last : std::min(budget_, last * 3 / 2);
      rest_until_ = window_start_.time +
                    static_cast<int64_t>(static_cast<double>(last) / (share_ * kWindowShare));
    }
  }
  if (now < rest_until_ || spent + window_cost_ > budget_) return Action::kNone;
  phase_ = Phase::kWindow;
  had_window_ = true;
  window_start_ = {now, cost};
  return Action::kOpenWindow;
}

}  // namespace profd
