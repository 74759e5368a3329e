#include "daemon/sources/overhead_guard.h"

#include <algorithm>

namespace profd {
namespace {

constexpr double kFloorOfShare = 0.2;
// Busy processes begin with this much, and earn the rest of the floor at twice their share.
constexpr int64_t kFirstCredit = 3 * kMillisecond;
// Windows aim below the budget, because probes also have costs that we cannot measure, such as
// cache misses and locks.
constexpr double kWindowShare = 0.3;

int64_t Times(double factor, int64_t time) {
  return static_cast<int64_t>(factor * static_cast<double>(time));
}

}  // namespace

OverheadGuard::OverheadGuard(double share, int64_t reaction, bool busy, Reading first)
    : share_(share), reaction_(reaction), busy_(busy), began_(first.time), readings_{first} {}

void OverheadGuard::Add(Reading reading) {
  readings_.push_back(reading);
  while (readings_[1].time <= reading.time - kSpan) readings_.pop_front();
}

int64_t OverheadGuard::Budget() const {
  int64_t floor = Times(share_ * kFloorOfShare, kSpan);
  if (busy_)
    floor = std::min(floor, kFirstCredit + Times(2 * share_, readings_.back().time - began_));
  return std::max(floor, Times(share_, OwnCpu()));
}

double OverheadGuard::Income() const {
  const int64_t span = std::max<int64_t>(1, readings_.back().time - readings_.front().time);
  return share_ *
         std::max(kFloorOfShare, static_cast<double>(OwnCpu()) / static_cast<double>(span));
}

// Until the probes are gone, they are taken to cost as much again as they just did.
bool OverheadGuard::IsAtRisk() const {
  const auto earlier =
      std::ranges::lower_bound(readings_, readings_.back().time - reaction_, {}, &Reading::time);
  return Spent() + readings_.back().cost - earlier->cost >= Budget();
}

bool OverheadGuard::OutspendsIncome() const {
  return Spent() > Times(Income(), readings_.back().time - readings_.front().time);
}

// If a window cost more than the whole budget, no other one is opened until that has grown.
bool OverheadGuard::MayOpenWindow() const {
  return readings_.back().time >= rest_until_ && Spent() + next_window_cost_ <= Budget();
}

void OverheadGuard::NoteWindow(Reading opened) {
  next_window_cost_ = readings_.back().cost - opened.cost;
  rest_until_ = opened.time + Times(1 / (Income() * kWindowShare), next_window_cost_);
}

}  // namespace profd
