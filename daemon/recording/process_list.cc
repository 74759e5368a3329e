#include "daemon/recording/process_list.h"

#include "common/clock.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

// How long a process may go on being sampled after its exit, as it gives back its memory.
constexpr int64_t kExitLinger = 3 * kSecond;

bool IsBlank(const Tally& tally) {
  return tally.Total(COUNT_SAMPLES) + tally.Total(COUNT_ALLOCATIONS) + tally.Total(COUNT_CALLS) ==
             0 &&
         tally.Caveats().empty();
}

}  // namespace

std::shared_ptr<TracedProcess> ProcessList::Add(uint32_t id, Process process, Labels labels) {
  auto traced = std::make_shared<TracedProcess>(services_.kernel, services_.files, settings_, id,
                                                std::move(process), std::move(labels));
  live_.try_emplace(id, Live{added_++, traced, KernelFeed(traced, settings_.began)});
  return traced;
}

void ProcessList::Remove(uint32_t id) { live_.erase(id); }

void ProcessList::NoteEnded(uint32_t id) { ending_.emplace_back(Now(), id); }

void ProcessList::Retire() {
  for (; !ending_.empty() && Now() - ending_.front().first > kExitLinger; ending_.pop_front()) {
    const auto ended = live_.extract(ending_.front().second);
    if (!ended) continue;
    const auto& [order, traced, feed] = ended.mapped();
    if (order > 0 && IsBlank(traced->tally)) continue;
    Keep(order, traced);
  }
}

void ProcessList::Keep(uint64_t order, const std::shared_ptr<TracedProcess>& traced) {
  const uint64_t peak = traced->tally.Peak();
  if (ended_.size() >= kMaxEndedProcesses) {
    if (peak <= highest_peak_) return Merge(*traced);
    if (kept_for_peak_) Merge(*ended_.extract(*kept_for_peak_).mapped());
    kept_for_peak_ = order;
  }
  highest_peak_ = std::max(highest_peak_, peak);
  ended_[order] = traced;
}

void ProcessList::Merge(const TracedProcess& traced) {
  Merged& into = merged_[{traced.process.name, traced.labels}];
  if (!into.traced) {
    const Process all{0, traced.process.name, traced.process.name};
    into.traced = std::make_shared<TracedProcess>(services_.kernel, services_.files, settings_, 0,
                                                  all, traced.labels);
    into.traced->tally.Note({.code = warning_code::kProcessesMerged,
                             .text = "past the first " + std::to_string(kMaxEndedProcesses) +
                                     ", processes that have ended are merged by name, as PID 0"});
  }
  Tally& tally = into.traced->tally;
  tally.AddCountsOf(traced.tally);
  const Tally::Contents contents = traced.tally.Read();
  for (const Caveat& caveat : contents.caveats) tally.Note(caveat);
  if (!contents.heap_source) return;
  tally.SetHeapSource(*contents.heap_source);
  tally.Note({warning_code::kMergedProcessesLackPeaks, Caveat::kLedger, Caveat::Effect::kPartial,
              "merged processes keep their calls and bytes, but not their peaks and leaks"});
}

KernelFeed* ProcessList::Feed(uint32_t id) {
  const auto found = live_.find(id);
  return found == live_.end() ? nullptr : &found->second.feed;
}

std::vector<std::shared_ptr<TracedProcess>> ProcessList::All() const {
  std::map<uint64_t, std::shared_ptr<TracedProcess>> in_order = ended_;
  for (const auto& [id, live] : live_) in_order[live.order] = live.traced;
  std::vector<std::shared_ptr<TracedProcess>> processes;
  processes.reserve(in_order.size() + merged_.size());
  for (const auto& [order, traced] : in_order) processes.push_back(traced);
  for (const auto& [key, merged] : merged_) processes.push_back(merged.traced);
  return processes;
}

}  // namespace profd
