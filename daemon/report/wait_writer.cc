#include "daemon/report/wait_writer.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "daemon/report/tail_callers.h"
#include "profile/metrics.h"
#include "profile/waits.h"

namespace profd {
namespace {

// One part of a thread's time.
struct TimeShare {
  int64_t Of(int64_t sampled_ns) const {
    return std::llround(static_cast<double>(sampled_ns) * static_cast<double>(true_ns) /
                        static_cast<double>(std::max<int64_t>(1, all_sampled_ns)));
  }

  int64_t true_ns = 0;
  int64_t all_sampled_ns = 0;
};

struct ThreadShares {
  TimeShare& Of(WaitCause cause) { return cause == WaitCause::kRunQueue ? runnable : blocked; }

  TimeShare runnable;
  TimeShare blocked;
};

bool HasMergedThreads(const Tally::Contents& tally) {
  bool merged = tally.waiting.threads.contains(0);
  for (const auto& [key, sum] : tally.waiting.waits) merged |= key.waiter.thread == 0;
  tally.counts.ForEach([&](count_kind kind, ThreadKey thread, StackId /*stack*/, const amount&) {
    merged |= kind == COUNT_SAMPLES && thread == 0;
  });
  return merged;
}

auto OrderOfWait(const std::pair<WaitKey, amount>& wait) {
  const WaitKey& key = wait.first;
  return std::tuple(key.waiter.thread, key.waiter.stack, key.cause, key.holder.thread,
                    key.holder.stack);
}

}  // namespace

// Below this, most threads have no sample to share a total out by. Their plain samples then stand,
// which is right on average.
bool WaitWriter::IsWellSampled(int64_t time_ns) const {
  constexpr int64_t kLeastSamples = 10;
  return time_ns >= kLeastSamples * interval_ns_;
}

void WaitWriter::Write(ProcessWriter& writer, const Tally::Contents& tally) {
  if (!columns_.wait) return;
  const bool is_merged = HasMergedThreads(tally);
  const auto tid_of = [&](ThreadKey key) { return is_merged ? 0 : tally.threads.at(key).tid; };
  std::vector<std::pair<WaitKey, amount>> waits(tally.waiting.waits.begin(),
                                                tally.waiting.waits.end());
  std::ranges::sort(waits, {}, OrderOfWait);
  std::map<int32_t, ThreadShares> shares;
  for (const auto& [key, sum] : waits) {
    shares[tid_of(key.waiter.thread)].Of(key.cause).all_sampled_ns +=
        static_cast<int64_t>(sum.weight);
  }
  std::map<int32_t, ThreadTimes> accounts;
  for (const auto& [tid, times] : tally.waiting.threads) accounts[is_merged ? 0 : tid] += times;

  for (auto& [tid, share] : shares) share.blocked.true_ns = share.blocked.all_sampled_ns;
  for (const auto& [tid, times] : accounts) {
    ThreadShares& share = shares[tid];
    running_ns_[{writer.process(), tid}] = times.running;
    share.runnable.true_ns =
        std::max<int64_t>(0, times.runnable + std::max<int64_t>(0, times.stolen));
    const int64_t blocked = times.blocked + std::min<int64_t>(0, times.stolen);
    if (IsWellSampled(blocked)) share.blocked.true_ns = blocked;
    for (const WaitCause cause : {WaitCause::kRunQueue, WaitCause::kOther}) {
      const TimeShare& part = share.Of(cause);
      if (part.all_sampled_ns == 0 && part.true_ns > 0)
        AddWait(writer, tid, kRootNode, cause, part.true_ns);
    }
  }
  for (const auto& [key, sum] : waits) {
    const int64_t time =
        shares[tid_of(key.waiter.thread)].Of(key.cause).Of(static_cast<int64_t>(sum.weight));
    if (time == 0) continue;
    const SampleId sample =
        AddWait(writer, key.waiter.thread, writer.WholeStack(key.waiter.stack), key.cause, time);
    if (key.cause != WaitCause::kLock) continue;
    builder_.profile().lock_waits.push_back({.waiter = sample, .time_ns = time});
    releases_.push_back({writer.WholeStack(key.holder.stack), writer.ThreadOf(key.holder.thread)});
  }
}

SampleId WaitWriter::AddWait(ProcessWriter& writer, ThreadKey thread, NodeId node, WaitCause cause,
                             int64_t time_ns) {
  const NodeId leaf = builder_.AddNode(node, builder_.AddNamedFrame(WaitFrame(cause)));
  const SampleId sample = writer.AddSample(thread, leaf);
  writer.Add(columns_.wall, sample, time_ns);
  writer.Add(columns_.wait, sample, time_ns);
  return sample;
}

void WaitWriter::WriteHolders() {
  if (releases_.empty() || !columns_.blocking) return;
  RestoreTailCallers(builder_, releases_);
  Profile& profile = builder_.profile();
  for (size_t i = 0; i < releases_.size(); ++i) {
    LockWait& wait = profile.lock_waits[i];
    wait.holder = static_cast<SampleId>(profile.samples.size());
    profile.samples.push_back(releases_[i]);
    builder_.AddValue(*columns_.blocking, wait.holder, wait.time_ns);
  }
}

void WaitWriter::AddRunningTime(Profile& profile) const {
  const auto wall = std::ranges::find(profile.metrics, kWall, &Metric::name);
  const Metric* cpu = FindMetric(profile, kCpu);
  if (wall == profile.metrics.end() || cpu == nullptr) return;
  std::map<std::pair<ProcessId, int32_t>, TimeShare> shares;
  std::vector<TimeShare*> by_thread;
  by_thread.reserve(profile.threads.size());
  for (const Thread& thread : profile.threads) {
    const bool is_merged = running_ns_.contains({thread.process, 0});
    by_thread.push_back(&shares[{thread.process, is_merged ? 0 : thread.tid}]);
  }
  for (SampleId id = 0; id < profile.samples.size(); ++id) {
    by_thread[profile.samples[id].thread]->all_sampled_ns += cpu->values[id];
  }
  for (auto& [thread, share] : shares) {
    const auto known = running_ns_.find(thread);
    const bool is_known = known != running_ns_.end() && IsWellSampled(known->second);
    share.true_ns = is_known ? known->second : share.all_sampled_ns;
  }
  for (SampleId id = 0; id < profile.samples.size(); ++id) {
    wall->values[id] += by_thread[profile.samples[id].thread]->Of(cpu->values[id]);
  }
}

}  // namespace profd
