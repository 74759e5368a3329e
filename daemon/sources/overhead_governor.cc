#include "daemon/sources/overhead_governor.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "daemon/base/proc.h"
#include "daemon/base/sleep.h"

namespace profd {
namespace {

constexpr int64_t kGovernorTick = 10 * kMillisecond;
// The first moments and each window are watched closely, since they decide a busy server's latency.
constexpr int64_t kCloseTick = kMillisecond;
constexpr int64_t kCloseWatch = 100 * kMillisecond;
constexpr int64_t kCpuReadingInterval = 50 * kMillisecond;

// Each allows for one tick, a late wake-up, and the removal of the few busy probes.
constexpr int64_t kLinkReaction = 30 * kMillisecond;
constexpr int64_t kPerfEventReaction = 300 * kMillisecond;

constexpr int64_t kLookAtLoad = 20 * kMillisecond;
constexpr double kBusyShareOfCpu = 0.3;
constexpr int64_t kLongestVerdict = 300 * kMillisecond;

constexpr int64_t kShortestWindow = kMillisecond;
constexpr int64_t kLongestWindow = 100 * kMillisecond;
constexpr size_t kMaxRemovingThreads = 64;
constexpr int64_t kChildClearingInterval = 500 * kMillisecond;

}  // namespace

void OverheadGovernor::Add(pid_t pid) {
  const int64_t cpu_ns = ReadCpuTime(pid);
  const std::lock_guard lock(mutex_);
  if (first_added_at_ == 0) first_added_at_ = Now();
  members_.try_emplace(pid, Member{cpu_ns});
}

void OverheadGovernor::Remove(pid_t pid) {
  const int64_t cpu_ns = ReadCpuTime(pid);
  const std::lock_guard lock(mutex_);
  if (const auto member = members_.extract(pid)) {
    cpu_ns_ += std::max<int64_t>(0, cpu_ns - member.mapped().cpu_ns);
  }
}

int64_t OverheadGovernor::ReadCpuLocked() {
  if (Now() - cpu_read_at_ < kCpuReadingInterval) return cpu_ns_;
  cpu_read_at_ = Now();
  for (auto& [pid, member] : members_) {
    // A process that has just exited reads as 0.
    const int64_t now = std::max(member.cpu_ns, ReadCpuTime(pid));
    cpu_ns_ += now - std::exchange(member.cpu_ns, now);
  }
  return cpu_ns_;
}

OverheadGuard::Reading OverheadGovernor::Read() {
  const std::optional<losses> lost = kernel_.recording_losses.Find(settings_.number);
  const std::lock_guard lock(mutex_);
  return {Now(), lost ? static_cast<int64_t>(lost->guarded_ns) : 0, ReadCpuLocked()};
}

void OverheadGovernor::Govern(pid_t pid, const std::shared_ptr<ProcessProbes>& probes) {
  std::unique_lock lock(mutex_);
  members_[pid].probes = probes;
  if (windows_since_ != 0) {
    lock.unlock();
    return probes->BeginWindows();
  }
  const auto is_due = [this] { return !thread_.joinable() && stopped_at_ == 0; };
  if (is_due() && probes->is_guarded()) {
    const std::chrono::nanoseconds rest(first_added_at_ + kLookAtLoad - Now());
    judged_.wait_for(lock, rest, [] { return false; });
  }
  if (!is_due()) return;
  const OverheadGuard::Reading first{Now(), 0, ReadCpuLocked()};
  const bool busy = static_cast<double>(first.cpu) >
                    kBusyShareOfCpu * static_cast<double>(first.time - first_added_at_);
  has_verdict_ = !probes->is_guarded();
  thread_ = std::jthread(
      std::bind_front(&OverheadGovernor::Run, this),
      OverheadGuard(share(), kernel_.has_multi_uprobes() ? kLinkReaction : kPerfEventReaction, busy,
                    first));
}

void OverheadGovernor::AwaitFirstVerdict() {
  std::unique_lock lock(mutex_);
  judged_.wait_for(lock, std::chrono::nanoseconds(kLongestVerdict),
                   [this] { return has_verdict_; });
}

bool OverheadGovernor::ChargeLibrary(int64_t cost_ns) {
  const std::lock_guard lock(mutex_);
  if (!library_guard_) {
    library_guard_.emplace(share(), kGovernorTick, /*busy=*/false,
                           OverheadGuard::Reading{Now(), 0, ReadCpuLocked()});
  }
  library_reading_.cost += cost_ns;
  if (library_is_affordable_ && Now() - library_reading_.time >= kCloseTick) {
    library_reading_.time = Now();
    library_reading_.cpu = ReadCpuLocked();
    library_guard_->Add(library_reading_);
    library_is_affordable_ = !library_guard_->IsAtRisk();
  }
  return library_is_affordable_;
}

int64_t OverheadGovernor::windows_since() const {
  const std::lock_guard lock(mutex_);
  return windows_since_;
}

int64_t OverheadGovernor::unobserved_ns() const {
  const std::lock_guard lock(mutex_);
  if (windows_since_ == 0) return 0;
  const int64_t end = stopped_at_ != 0 ? stopped_at_ : Now();
  return std::max<int64_t>(1, end - windows_since_ - observed_in_windows_);
}

void OverheadGovernor::Stop() {
  std::unique_lock lock(mutex_);
  stopped_at_ = Now();
  const std::jthread thread = std::move(thread_);
  lock.unlock();
}

std::vector<std::pair<pid_t, std::weak_ptr<ProcessProbes>>> OverheadGovernor::ProbedMembers()
    const {
  std::vector<std::pair<pid_t, std::weak_ptr<ProcessProbes>>> probed;
  const std::lock_guard lock(mutex_);
  for (const auto& [pid, member] : members_) {
    if (!member.probes.expired()) probed.emplace_back(pid, member.probes);
  }
  return probed;
}

bool OverheadGovernor::Pause(const std::stop_token& stop, int64_t duration_ns) {
  if (Now() - children_cleared_at_ > kChildClearingInterval) {
    children_cleared_at_ = Now();
    for (const auto& [pid, held] : ProbedMembers()) {
      if (const auto probes = held.lock()) probes->ClearFromChildren();
    }
  }
  return SleepUnlessStopped(stop, duration_ns);
}

void OverheadGovernor::Run(const std::stop_token& stop, OverheadGuard guard) {
  pthread_setname_np(pthread_self(), "profd-guard");
  WatchUntilAtRisk(stop, guard);
  if (!stop.stop_requested()) RemoveAllProbes();
  for (int64_t length = kShortestWindow; Pause(stop, kGovernorTick);) {
    length = RunRound(stop, guard, length);
  }
}

void OverheadGovernor::WatchUntilAtRisk(const std::stop_token& stop, OverheadGuard& guard) {
  // Placing the probes takes a while, so the close watch begins anew until they first cost
  // anything.
  const int64_t began = Now();
  int64_t unhit_at = began;
  const auto tick = [&] { return Now() - unhit_at < kCloseWatch ? kCloseTick : kGovernorTick; };
  while (Pause(stop, tick())) {
    const OverheadGuard::Reading reading = Read();
    guard.Add(reading);
    if (guard.IsAtRisk()) return;
    if (reading.cost == 0 && reading.time - began < kLongestVerdict) unhit_at = reading.time;
    const std::lock_guard lock(mutex_);
    if (has_verdict_ || reading.time - began < 2 * kLookAtLoad || guard.OutspendsIncome()) continue;
    has_verdict_ = true;
    judged_.notify_all();
  }
}

void OverheadGovernor::RemoveAllProbes() {
  std::unique_lock lock(mutex_);
  windows_since_ = Now();
  lock.unlock();
  const auto give_verdict = [this] {
    const std::lock_guard verdict_lock(mutex_);
    has_verdict_ = true;
    judged_.notify_all();
  };
  const auto members = ProbedMembers();
  std::atomic<size_t> unnoted = members.size();
  if (members.empty()) give_verdict();
  // A removal waits for the process's handler and then for the kernel, and no other process should
  // keep its probes meanwhile.
  JobPool removers("profd-guard", kMaxRemovingThreads);
  for (const auto& member : members) {
    removers.Post([&, probes = member.second.lock()] {
      if (probes) probes->BeginWindows();
      if (--unnoted == 0) give_verdict();
      if (probes) probes->CloseWindow();
    });
  }
}

bool OverheadGovernor::HasRunSinceLastTurn(pid_t pid) {
  const std::lock_guard lock(mutex_);
  const auto found = members_.find(pid);
  if (found == members_.end()) return false;
  Member& member = found->second;
  return std::exchange(member.cpu_at_last_turn, member.cpu_ns) != member.cpu_ns;
}

int64_t OverheadGovernor::RunRound(const std::stop_token& stop, OverheadGuard& guard,
                                   int64_t length) {
  guard.Add(Read());
  const auto members = ProbedMembers();
  int64_t most_cost = 0;
  int64_t wanted_cost = OverheadGuard::kWindowCost;
  for (const auto& [pid, held] : members) {
    if (!HasRunSinceLastTurn(pid)) continue;
    while (!guard.MayOpenWindow() && Pause(stop, kGovernorTick)) guard.Add(Read());
    const std::shared_ptr<ProcessProbes> probes = held.lock();
    if (stop.stop_requested()) break;
    const OverheadGuard::Reading before = Read();
    if (!probes || !probes->OpenWindow()) continue;
    const OverheadGuard::Reading opened = Read();
    OverheadGuard::Reading now = opened;
    // A load that leaps cuts the window short.
    while (now.time - opened.time < length && now.cost - opened.cost < 2 * wanted_cost &&
           SleepUnlessStopped(stop, std::min(kCloseTick, opened.time + length - now.time))) {
      now = Read();
    }
    probes->CloseWindow();
    const OverheadGuard::Reading closed = Read();
    guard.Add(closed);
    guard.NoteWindow(before);
    most_cost = std::max({int64_t{1}, most_cost, now.cost - opened.cost});
    // Before Linux 6.10 moving probes is slow, and a shorter window would save nothing.
    if (!kernel_.has_multi_uprobes()) wanted_cost = std::max(wanted_cost, closed.cost - now.cost);
    const std::lock_guard lock(mutex_);
    observed_in_windows_ += (now.time - opened.time) / std::ssize(members);
  }
  if (most_cost == 0) return length;
  const double factor = static_cast<double>(wanted_cost) / static_cast<double>(most_cost);
  return std::clamp(static_cast<int64_t>(std::min(factor, 2.0) * static_cast<double>(length)),
                    kShortestWindow, kLongestWindow);
}

}  // namespace profd
