#include "profile/rss.h"

#include <algorithm>
#include <vector>

#include "profile/metrics.h"
#include "profile/processes.h"

namespace profd {
namespace {

// Smaller gaps are a program's code, stacks and start-up, and nobody's question.
constexpr int64_t kLeastUnexplainedRss = int64_t{16} << 20;
constexpr int64_t kLeastUnexplainedGrowth = int64_t{4} << 20;

bool IsBeyond(int64_t rss, int64_t heap, int64_t least) {
  return rss - heap >= std::max(least, rss / 2);
}

// By ProcessId. All 0 if the metric was not recorded.
std::vector<int64_t> HeapByProcess(const Profile& profile, std::string_view name) {
  const Metric* metric = FindMetric(profile, name);
  return metric != nullptr ? SumByProcess(profile, *metric)
                           : std::vector<int64_t>(profile.processes.size());
}

RssSummary SumLiveProcesses(const Profile& profile) {
  const std::vector<int64_t> in_use = HeapByProcess(profile, kInuseSpace);
  RssSummary summary{.is_live = true};
  int64_t heap = 0;
  for (const RssHistory& history : profile.rss) {
    if (!history.is_live) continue;
    ++summary.processes;
    summary.bytes += static_cast<int64_t>(history.last.bytes);
    summary.growth += static_cast<int64_t>(history.last.bytes - history.first.bytes);
    summary.peak = std::max(summary.peak, static_cast<int64_t>(history.peak_bytes));
    heap += in_use[history.process];
  }
  if (IsBeyond(summary.growth, heap, kLeastUnexplainedGrowth)) {
    summary.beyond_heap = RssSummary::Doubt::kGrowth;
  } else if (FindMetric(profile, kInuseSpace) != nullptr &&
             IsBeyond(summary.bytes, heap, kLeastUnexplainedRss)) {
    summary.beyond_heap = RssSummary::Doubt::kLevel;
  }
  return summary;
}

}  // namespace

std::optional<RssSummary> SummarizeRss(const Profile& profile) {
  if (profile.rss.empty()) return std::nullopt;
  if (profile.provenance.attached && std::ranges::any_of(profile.rss, &RssHistory::is_live))
    return SumLiveProcesses(profile);
  const RssHistory& largest = *std::ranges::max_element(profile.rss, {}, &RssHistory::peak_bytes);
  const auto peak = static_cast<int64_t>(largest.peak_bytes);
  RssSummary summary{
      .bytes = peak, .peak = peak, .processes = static_cast<int64_t>(CountProcesses(profile))};
  if (FindMetric(profile, kPeakSpace) != nullptr &&
      IsBeyond(peak, HeapByProcess(profile, kPeakSpace)[largest.process], kLeastUnexplainedRss)) {
    summary.beyond_heap = RssSummary::Doubt::kLevel;
  }
  return summary;
}

const RssHistory* RssOf(const Profile& profile, const Timeline& timeline) {
  const auto found = std::ranges::find(profile.rss, timeline.process, &RssHistory::process);
  return found == profile.rss.end() || found->readings.empty() ? nullptr : &*found;
}

}  // namespace profd
