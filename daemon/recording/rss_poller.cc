#include "daemon/recording/rss_poller.h"

#include <pthread.h>

#include <algorithm>

#include "common/clock.h"
#include "daemon/base/log.h"
#include "daemon/base/sleep.h"
#include "daemon/sources/resident/page_reader.h"

namespace profd {
namespace {

// The pause after a poll is a share of the recording's age, within limits, and at least a multiple
// of what the poll cost.
constexpr int64_t kPollsPerAge = 50;
constexpr int64_t kShortestPollPause = 10 * kMillisecond;
constexpr int64_t kLongestPollPause = kSecond;
constexpr int64_t kPausePerPollCost = 200;

// Under run, --resident must catch the peak, so it looks often and may spend more.
constexpr int64_t kShortestPauseForPeak = 2 * kMillisecond;
constexpr int64_t kLongestPauseForPeak = 20 * kMillisecond;
constexpr int64_t kPausePerPollCostForPeak = 30;
constexpr int64_t kPausePerSplitTimeForPeak = 2;
constexpr uint64_t kStepsOfGrowth = 100;

// Otherwise its readings serve to measure growth, and for a process that dies before the report.
constexpr int64_t kSplitsPerAge = 4;
constexpr int64_t kShortestSplitPause = 100 * kMillisecond;
constexpr int64_t kPausePerSplitTime = 20;

}  // namespace

void RssPoller::Add(const std::shared_ptr<TracedProcess>& traced) {
  Read(*traced);
  const std::lock_guard lock(mutex_);
  processes_[traced->id] = traced;
}

void RssPoller::Remove(const TracedProcess& traced) {
  const std::lock_guard lock(mutex_);
  processes_.erase(traced.id);
}

uint64_t RssPoller::Read(TracedProcess& traced) const {
  const std::optional<RssParts> rss = ReadRss(traced);
  if (!rss) return 0;
  traced.tally.AddRss(
      {static_cast<uint64_t>((Now() - settings_.began) / kMillisecond), rss->total()});
  return rss->total();
}

std::set<pid_t> RssPoller::ReadAll(bool only_grown) const {
  std::unique_lock lock(mutex_);
  const std::map<uint32_t, std::shared_ptr<TracedProcess>> processes = processes_;
  lock.unlock();
  std::set<pid_t> due;
  for (const auto& [serial, traced] : processes) {
    const uint64_t rss = Read(*traced);
    const uint64_t split = only_grown ? traced->tally.ResidentTotal() : 0;
    if (rss > split + split / kStepsOfGrowth) due.insert(traced->process.pid);
  }
  return due;
}

void RssPoller::Start(Splitter split) {
  thread_ = std::jthread([this, split = std::move(split)](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "profd-rss");
    LogIfThrows([&] { Run(stop, split); });
  });
}

void RssPoller::Run(const std::stop_token& stop, const Splitter& split) {
  const bool seeks_peak = settings_.launched && settings_.options.resident;
  const int64_t began = Now();
  int64_t next_split = 0;
  int64_t next_split_of_all = 0;
  for (int64_t pause = 0; SleepUnlessStopped(stop, pause);) {
    const int64_t cpu_time = Now(CLOCK_THREAD_CPUTIME_ID);
    const bool splits_all = !settings_.launched && Now() >= next_split_of_all;
    const std::set<pid_t> due = ReadAll(/*only_grown=*/!splits_all);
    const int64_t cost = Now(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
    const int64_t now = Now();
    const int64_t by_age = (now - began) / kPollsPerAge;
    pause = seeks_peak ? std::max(std::clamp(by_age, kShortestPauseForPeak, kLongestPauseForPeak),
                                  cost * kPausePerPollCostForPeak)
                       : std::max(std::clamp(by_age, kShortestPollPause, kLongestPollPause),
                                  cost * kPausePerPollCost);
    if (!settings_.options.resident || due.empty() || now < next_split) continue;
    split(due);
    const int64_t took = Now() - now;
    next_split = Now() + (seeks_peak ? took * kPausePerSplitTimeForPeak
                                     : std::max(kShortestSplitPause, took * kPausePerSplitTime));
    if (splits_all) next_split_of_all = Now() + (now - began) / kSplitsPerAge;
  }
}

}  // namespace profd
