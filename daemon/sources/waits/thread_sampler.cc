#include "daemon/sources/waits/thread_sampler.h"

#include <absl/cleanup/cleanup.h>
#include <bpf/bpf.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <utility>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/base/sleep.h"

namespace profd {
namespace {

// A pass is followed by a pause of this many times its cost. That takes 1% of a CPU, and handling
// what it sends takes less than as much again.
constexpr int64_t kPausePerCost = 100;
constexpr int64_t kLongestInterval = 2 * kSecond;
// Watching for releases adds a little to every wake-up on the machine. So it ends after this long,
// unless a thread has waited for a lock.
constexpr int64_t kWatchWithoutLocks = 3 * kSecond;

}  // namespace

ThreadSampler::ThreadSampler(Kernel& kernel, uint32_t recording, uint32_t frequency, Hooks hooks)
    : kernel_(kernel),
      recording_(recording),
      least_interval_ns_(kSecond / frequency),
      hooks_(std::move(hooks)),
      release_watch_(kernel.WatchReleases()),
      mean_interval_ns_(least_interval_ns_) {}

void ThreadSampler::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "profd-waits");
    try {
      Run(stop);
    } catch (const std::exception& error) {
      hooks_.note_failure(error.what());
    }
  });
}

void ThreadSampler::Stop() {
  thread_ = {};
  iterators_.clear();
  release_watch_.reset();
}

void ThreadSampler::Run(const std::stop_token& stop) {
  const auto self = static_cast<uint32_t>(gettid());
  const absl::Cleanup leave = [&] { kernel_.thread_samplers.Erase(self); };
  std::minstd_rand random(self);
  const int64_t began = Now();
  int64_t interval = least_interval_ns_;
  int64_t cpu_time = Now(CLOCK_THREAD_CPUTIME_ID);
  int64_t usual_cost = 0;
  for (int64_t passes = 1;; ++passes) {
    if (!kernel_.thread_samplers.Set(self, {recording_, static_cast<uint64_t>(interval)})) {
      ThrowErrno("cannot sample threads");
    }
    Pass();
    FollowLocks(Now() - began);
    // Even pauses could keep in step with a program's own timer.
    const int64_t pause = std::uniform_int_distribution(interval / 2, interval * 3 / 2)(random);
    if (!SleepUnlessStopped(stop, pause)) return;
    mean_interval_ns_ = (Now() - began) / passes;
    // The cost is smoothed, since a pause must not depend on what the pass before it found.
    const int64_t cost = Now(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
    cpu_time += cost;
    usual_cost += (cost - usual_cost) / 8;
    interval = std::clamp(usual_cost * kPausePerCost, least_interval_ns_, kLongestInterval);
  }
}

void ThreadSampler::Pass() {
  std::map<pid_t, UniqueFd> previous = std::exchange(iterators_, {});
  for (const pid_t pid : hooks_.live_processes()) {
    auto known = previous.extract(pid);
    const UniqueFd& link = known ? iterators_.insert(std::move(known)).position->second
                                 : iterators_[pid] = kernel_.LinkThreadIterator(pid);
    const UniqueFd pass(bpf_iter_create(link.get()));
    // The program writes nothing, so one read runs it on every thread.
    char unused = 0;
    if (!pass || read(pass.get(), &unused, 1) < 0) ThrowErrno("cannot sample threads");
  }
}

void ThreadSampler::FollowLocks(int64_t age) {
  if (!hooks_.has_seen_lock() && age > kWatchWithoutLocks) {
    release_watch_.reset();
  } else if (!release_watch_) {
    release_watch_ = kernel_.WatchReleases();
  }
}

}  // namespace profd
